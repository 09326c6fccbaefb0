#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "server/router/catalog.h"

namespace fovea::server {

/// The router of a server that loads models on demand. One thread does all loading and unloading, so each
/// model is loaded once and the memory in use is known before each load.
///
/// Models load in the order in which requests came. To make room, the least recently used idle model leaves.
/// If none is idle, the least recently used one is drained: its new requests queue behind the one that waits.
class ModelPool final : public Router {
 public:
  ModelPool(RouterOptions router_options, ApiOptions api_options);

  const RouterOptions* options() const override { return &options_; }
  const ApiOptions& api() const override { return api_; }
  Metrics& metrics() override { return metrics_; }

  std::vector<ServedModel> models() override;
  ServedModel find(const ModelChoice& choice) override;
  void visit(const Visitor& visitor) override;

  std::shared_ptr<Service> acquire(const ModelChoice& choice, const std::stop_token& stop) override;
  void unload(const std::string& name, const std::stop_token& stop) override;

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  /// A model that has been asked for. It is never removed, so its metrics outlast a swap.
  struct Entry {
    ModelSource source;  ///< of its last load
    const std::shared_ptr<Metrics> metrics = std::make_shared<Metrics>();
    std::unique_ptr<Service> service;  ///< null unless it is loaded
    int requests = 0;                  ///< that hold it
    std::uint64_t last_request = 0;    ///< a serial number
    std::uint64_t unloads = 0;         ///< that have been completed
    Clock::time_point idle_since;
    std::optional<std::chrono::milliseconds> keep_alive;
    bool is_loading = false;
    bool must_leave = false;
    bool has_failed = false;
    bool needs_gpu_alone = false;
  };

  /// A request, until it holds its model.
  struct Waiter {
    Entry& entry;
    const ModelSource& source;
    const ModelChoice& choice;
    bool is_admitted = false;
    std::string failure;
  };

  // All of these need the lock. Those that take it release it for a while.
  ServedModel describe(const ModelSource& source) const;
  bool takes_requests(const Entry& entry) const;
  void admit(Waiter& waiter);
  void admit_waiters();
  void wait_in_queue(Waiter& waiter, Lock& lock, const std::stop_token& stop);
  std::optional<Clock::time_point> expiry(const Entry& entry) const;
  /// Idle ones come first, and then the least recently used.
  std::vector<Entry*> in_eviction_order();
  bool has_room(const Waiter& waiter, const std::vector<Entry*>& loaded) const;
  /// Loads or unloads one model. Returns false if there is nothing to do.
  bool step(Lock& lock);
  void load(Entry& entry, bool shares_gpu, Lock& lock);
  void evict(Entry& entry, Lock& lock);
  void note_change();

  std::unique_ptr<Service> make_service(const Entry& entry) const;
  void run(const std::stop_token& stop);

  const RouterOptions options_;
  const ApiOptions api_;
  const std::uint64_t machine_bytes_;
  const std::uint64_t budget_bytes_;
  Catalog catalog_{options_};
  Metrics metrics_;
  const std::shared_ptr<WorkLimits> limits_ = std::make_shared<WorkLimits>();

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool has_changed_ = false;
  std::map<std::string, Entry> entries_;
  std::deque<Waiter*> queue_;
  const Entry* draining_ = nullptr;
  std::uint64_t next_request_ = 0;
  std::jthread loader_;  // last, so that it ends first
};

}  // namespace fovea::server
