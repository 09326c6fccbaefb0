#include "server/router/model_pool.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>

#include "base/error.h"
#include "base/machine.h"
#include "base/stopwatch.h"
#include "fovea/estimate.h"
#include "server/common/request/settings.h"
#include "server/log.h"

namespace fovea::server {
namespace {

/// Any longer time is for ever, and might overflow the clock.
constexpr std::chrono::years kLongestIdleTime{50};

/// Whether parts of it are on the CPU that the options did not put there.
bool is_crowded_out(const ModelInfo& info, const ModelOptions& options) {
  return !options.gpu_layers &&
         (info.gpu_layers <= info.layers || info.cpu_moe_layers > options.cpu_moe_layers.value_or(0));
}

}  // namespace

ModelPool::ModelPool(RouterOptions router_options, ApiOptions api_options)
    : options_(std::move(router_options)),
      api_(std::move(api_options)),
      machine_bytes_(usable_memory()),
      budget_bytes_(options_.memory_bytes > 0 ? std::min<std::uint64_t>(options_.memory_bytes, machine_bytes_)
                                              : machine_bytes_ / 4 * 3),
      loader_([this](const std::stop_token& stop) { run(stop); }) {}

ServedModel ModelPool::describe(const ModelSource& source) const {
  ServedModel model{source.card};
  model.aliases = {model.id};
  const auto found = entries_.find(model.id);
  if (found == entries_.end()) return model;
  const Entry& entry = found->second;
  model.has_failed = entry.has_failed;
  if (!entry.service) {
    const auto wants_it = [&](const Waiter* waiter) { return &waiter->entry == &entry; };
    if (entry.is_loading || std::ranges::any_of(queue_, wants_it))
      model.status = ServedModel::Status::loading;
    return model;
  }
  model.status = ServedModel::Status::loaded;
  model.info = entry.service->model.info();
  model.memory_bytes = entry.source.memory_bytes + entry.service->cache_bytes();
  if (const std::optional<Clock::time_point> time = expiry(entry)) {
    model.expires = std::chrono::system_clock::now() +
                    std::chrono::duration_cast<std::chrono::system_clock::duration>(*time - Clock::now());
  }
  return model;
}

std::vector<ServedModel> ModelPool::models() {
  const std::vector<ModelSource> sources = catalog_.list();
  const std::lock_guard lock(mutex_);
  std::vector<ServedModel> served;
  served.reserve(sources.size());
  for (const ModelSource& source : sources) served.push_back(describe(source));
  // A model may have been loaded from a path, or its files may have gone since.
  for (const auto& [id, entry] : entries_) {
    if (entry.service && std::ranges::count(served, id, &ServedModel::id) == 0)
      served.push_back(describe(entry.source));
  }
  std::ranges::sort(served, {}, &ServedModel::id);
  return served;
}

ServedModel ModelPool::find(const ModelChoice& choice) {
  if (const std::lock_guard lock(mutex_); entries_.contains(choice.name) && entries_.at(choice.name).service)
    return describe(entries_.at(choice.name).source);
  const ModelSource source = catalog_.find(choice);
  const std::lock_guard lock(mutex_);
  return describe(source);
}

void ModelPool::visit(const Visitor& visitor) {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, entry] : entries_) {
    if (entry.service || entry.unloads > 0) visitor(id, entry.service.get(), *entry.metrics);
  }
}

std::shared_ptr<Service> ModelPool::acquire(const ModelChoice& choice, const std::stop_token& stop) {
  const bool may_load = choice.autoload.value_or(options_.autoloads);
  const ModelSource source = may_load ? catalog_.obtain(choice, stop) : catalog_.find(choice);
  Lock lock(mutex_);
  Entry& entry = entries_[source.card.id];
  Waiter waiter{entry, source, choice};
  if (takes_requests(entry)) {
    admit(waiter);
  } else if (may_load || entry.is_loading) {
    wait_in_queue(waiter, lock, stop);
  } else {
    throw ApiError(400, "model is not loaded; POST /models/load loads it", "model");
  }
  Service* const service = entry.service.get();
  lock.unlock();
  return {service, [this, &entry](Service*) {
            const std::lock_guard releasing(mutex_);
            --entry.requests;
            entry.idle_since = Clock::now();
            note_change();
          }};
}

void ModelPool::unload(const std::string& name, const std::stop_token& stop) {
  const std::string id = find({.name = name}).id;
  Lock lock(mutex_);
  if (!entries_.contains(id)) return;
  Entry& entry = entries_.at(id);
  changed_.wait(lock, stop, [&] { return !entry.is_loading; });
  throw_if_stopped(stop);
  if (!entry.service) return;
  entry.must_leave = true;
  note_change();
  changed_.wait(lock, stop, [&, earlier = entry.unloads] { return entry.unloads != earlier; });
  throw_if_stopped(stop);
}

bool ModelPool::takes_requests(const Entry& entry) const {
  return entry.service && !entry.must_leave && &entry != draining_;
}

void ModelPool::admit(Waiter& waiter) {
  ++waiter.entry.requests;
  waiter.entry.last_request = ++next_request_;
  if (waiter.choice.keep_alive) waiter.entry.keep_alive = waiter.choice.keep_alive;
  waiter.is_admitted = true;
}

// The loader does this, and not the waiters themselves, so that no model leaves before they have woken.
void ModelPool::admit_waiters() {
  for (Waiter* waiter : queue_) {
    if (takes_requests(waiter->entry)) admit(*waiter);
  }
  if (std::erase_if(queue_, [](const Waiter* waiter) { return waiter->is_admitted; }) > 0)
    changed_.notify_all();
}

void ModelPool::wait_in_queue(Waiter& waiter, Lock& lock, const std::stop_token& stop) {
  if (std::ssize(queue_) - api_.parallel >= api_.max_queue)
    throw ApiError(429, "as many requests wait for a model as --max-queue allows; try again shortly");
  queue_.push_back(&waiter);
  note_change();
  changed_.wait(lock, stop, [&] { return waiter.is_admitted || !waiter.failure.empty(); });
  if (waiter.is_admitted) return;
  if (!waiter.failure.empty()) throw ApiError(500, waiter.failure, "model");
  std::erase(queue_, &waiter);
  note_change();
  throw Cancelled();
}

std::optional<ModelPool::Clock::time_point> ModelPool::expiry(const Entry& entry) const {
  const std::chrono::milliseconds time = entry.keep_alive.value_or(options_.idle_time);
  if (time.count() < 0 || time > kLongestIdleTime) return std::nullopt;
  return (entry.requests > 0 ? Clock::now() : entry.idle_since) + time;
}

std::vector<ModelPool::Entry*> ModelPool::in_eviction_order() {
  std::vector<Entry*> loaded;
  for (auto& [id, entry] : entries_) {
    if (entry.service) loaded.push_back(&entry);
  }
  std::ranges::sort(loaded, {},
                    [](const Entry* entry) { return std::pair(entry->requests > 0, entry->last_request); });
  return loaded;
}

bool ModelPool::has_room(const Waiter& waiter, const std::vector<Entry*>& loaded) const {
  if (loaded.empty()) return true;
  const bool is_on_gpu = loaded.front()->service->model.info().uses_gpu;
  // Its load will fail whatever leaves.
  if (!is_on_gpu && waiter.source.memory_bytes > machine_bytes_) return true;
  if (options_.max_models > 0 && std::ssize(loaded) >= options_.max_models) return false;
  // A KV cache with no limit takes all that a GPU has left.
  if (is_on_gpu) return options_.model.kv_tokens > 0 && !waiter.entry.needs_gpu_alone;
  return memory_of_models() + waiter.source.memory_bytes <= budget_bytes_;
}

bool ModelPool::step(Lock& lock) {
  const std::vector<Entry*> loaded = in_eviction_order();
  const auto first = std::ranges::find_if(queue_, [](const Waiter* one) { return !one->entry.service; });
  const Waiter* const next = first != queue_.end() ? *first : nullptr;
  const bool needs_room = next != nullptr && !has_room(*next, loaded);
  draining_ = needs_room ? loaded.front() : nullptr;
  admit_waiters();

  for (Entry* entry : loaded) {
    if (entry->requests > 0) continue;
    // KV caches grow after the load.
    const bool is_surplus = entry != loaded.back() && memory_of_models() > budget_bytes_;
    const bool has_expired = expiry(*entry).value_or(Clock::time_point::max()) <= Clock::now();
    if (entry != draining_ && !entry->must_leave && !is_surplus && !has_expired) continue;
    evict(*entry, lock);
    return true;
  }
  if (next == nullptr || needs_room) return false;
  next->entry.source = next->source;
  load(next->entry, !loaded.empty() && loaded.front()->service->model.info().uses_gpu, lock);
  return true;
}

std::unique_ptr<Service> ModelPool::make_service(const Entry& entry) const {
  const ModelSource& source = entry.source;
  const Stopwatch since_start;
  Model model = Model::load(source.path, source.options(options_.model));
  const ModelInfo& info = model.info();
  log_info(fmt::format("loaded {}: {} on {}, context {}, in {:.1f} s", source.card.id, info.family,
                       info.device, info.context, since_start.seconds()));
  for (const std::string& warning : info.warnings) log_warning(warning);
  ApiOptions own = api_;
  own.model_path = source.card.id;
  own.aliases = {source.card.id};
  own.defaults = options_.defaults(default_sampling(model));
  return std::make_unique<Service>(std::move(model), std::move(own), entry.metrics, limits_);
}

void ModelPool::load(Entry& entry, bool shares_gpu, Lock& lock) {
  entry.is_loading = true;
  lock.unlock();
  std::unique_ptr<Service> service;
  std::string failure;
  try {
    service = make_service(entry);
  } catch (const std::exception& error) {
    log_warning(fmt::format("{} cannot be loaded: {}", entry.source.card.id, client_message(error)));
    failure = entry.source.refusal(client_message(error));
  }
  // Only a load shows what fits on a GPU. Its requests stay in the queue, and the other models then leave.
  const bool tries_alone = shares_gpu && (!service || is_crowded_out(service->model.info(), options_.model));
  if (tries_alone) service.reset();
  lock.lock();
  entry.is_loading = false;
  entry.needs_gpu_alone |= tries_alone;
  changed_.notify_all();
  if (tries_alone) return;

  entry.has_failed = !service;
  entry.service = std::move(service);
  entry.idle_since = Clock::now();
  if (entry.service) return admit_waiters();
  for (Waiter* waiter : queue_) {
    if (&waiter->entry == &entry) waiter->failure = failure;
  }
  std::erase_if(queue_, [&](const Waiter* waiter) { return &waiter->entry == &entry; });
}

void ModelPool::evict(Entry& entry, Lock& lock) {
  std::unique_ptr<Service> service = std::move(entry.service);
  entry.must_leave = false;
  entry.keep_alive.reset();
  draining_ = nullptr;
  lock.unlock();
  service.reset();
  malloc_trim(0);  // returns freed memory to the system
  log_info("unloaded " + entry.source.card.id);
  lock.lock();
  ++entry.unloads;
  changed_.notify_all();
}

void ModelPool::note_change() {
  has_changed_ = true;
  changed_.notify_all();
}

void ModelPool::run(const std::stop_token& stop) {
  Lock lock(mutex_);
  while (!stop.stop_requested()) {
    if (step(lock)) continue;
    Clock::time_point wake = Clock::now() + kLongestIdleTime;
    for (const auto& [id, entry] : entries_) {
      if (entry.service && entry.requests == 0) wake = std::min(wake, expiry(entry).value_or(wake));
    }
    has_changed_ = false;
    changed_.wait_until(lock, stop, wake, [this] { return has_changed_; });
  }
}

}  // namespace fovea::server
