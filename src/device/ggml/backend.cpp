#include "device/ggml/backend.h"

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "base/error.h"

namespace fovea {
namespace {

void start_ggml() {
  static std::once_flag started;
  std::call_once(started, [] {
    const auto print_errors = [](ggml_log_level level, const char* text, void* /*user*/) {
      if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
    };
    ggml_log_set(print_errors, nullptr);
    // CUDA's errors and ggml's assertions end in abort() unless this throws.
    ggml_set_abort_callback([](const char* message) { throw std::runtime_error(message); });
#ifdef FOVEA_GGML_BACKENDS
    // ggml_backend_load_all would also load libraries from the current folder.
    ggml_backend_load_all_from_path(FOVEA_GGML_BACKENDS);
#endif
  });
}

/// ggml calls a software driver a GPU like any other.
bool is_software(std::string_view description) {
  return std::ranges::any_of(std::array{"llvmpipe", "lavapipe", "SwiftShader", "Basic Render"},
                             [&](const char* name) { return description.find(name) != description.npos; });
}

}  // namespace

bool has_gpu_support() {
  return true;
}

std::vector<GpuInfo> find_gpus() try {
  start_ggml();
  std::vector<GpuInfo> gpus;
  for (std::size_t i = 0; i < ggml_backend_dev_count(); ++i) {
    ggml_backend_dev_t device = ggml_backend_dev_get(i);
    const auto type = ggml_backend_dev_type(device);
    if (type != GGML_BACKEND_DEVICE_TYPE_GPU && type != GGML_BACKEND_DEVICE_TYPE_IGPU) continue;
    GpuInfo gpu{ggml_backend_dev_name(device), ggml_backend_dev_description(device)};
    if (type == GGML_BACKEND_DEVICE_TYPE_IGPU) gpu.kind = GpuInfo::Kind::integrated;
    if (is_software(gpu.description)) gpu.kind = GpuInfo::Kind::software;
    ggml_backend_dev_memory(device, &gpu.free_bytes, &gpu.total_bytes);
    ggml_backend_dev_props properties{};
    ggml_backend_dev_get_props(device, &properties);
    if (properties.device_id != nullptr) gpu.bus_id = properties.device_id;
    gpus.push_back(std::move(gpu));
  }
  return gpus;
} catch (const std::runtime_error& error) {
  fail({remedy::use_cpu()}, "cannot list the GPUs ({})", error.what());
}

namespace ggml {

Backend::Backend(GpuInfo gpu) : info_(std::move(gpu)) {
  open();
}

void Backend::open() {
  guarded([&] { handle_.reset(ggml_backend_init_by_name(info_.name.c_str(), nullptr)); });
  if (!handle_) lose("it could not be opened");
}

void Backend::lose(const std::string& cause) {
  loss_ = fmt::format("the GPU {} has failed ({}) and needs a restart", info_.name,
                      cause.substr(0, cause.find('\n')));
  is_lost_ = true;
  throw EngineFailure(loss_, {remedy::use_cpu()});
}

void Backend::fail_out_of_memory() const {
  throw EngineFailure(
      fmt::format("the GPU {} is out of memory", info_.name),
      {remedy::lower(Setting::context), remedy::lower(Setting::batch_rows),
       remedy::lower(Setting::image_max_tokens), remedy::unset(Setting::offloads_images),
       remedy::lower(Setting::gpu_layers), remedy::set(Setting::quantize), remedy::use_cpu()});
}

void Backend::require(const ggml_tensor& node) const {
  if (ggml_backend_supports_op(handle(), &node)) return;
  std::string operands;
  for (const ggml_tensor* source : node.src) {
    if (source == nullptr) break;
    operands += fmt::format("{}{} {} x {}", operands.empty() ? "" : ", ", ggml_type_name(source->type),
                            ggml_nrows(source), source->ne[0]);
  }
  throw EngineFailure(fmt::format("the GPU {} cannot compute {} of {}, which may be too large for it",
                                  info_.name, ggml_op_desc(&node), operands),
                      {remedy::lower(Setting::context), remedy::lower(Setting::batch_rows),
                       remedy::lower(Setting::image_max_tokens), remedy::use_cpu()});
}

void Backend::start(ggml_cgraph& graph) {
  // Mesa 22's software driver touches freed buffers that old descriptor sets name. A new handle has new sets.
  if (info_.kind == GpuInfo::Kind::software) open();
  const ggml_status status = guarded([&] { return ggml_backend_graph_compute_async(handle(), &graph); });
  is_busy_ = true;
  if (status == GGML_STATUS_ALLOC_FAILED) fail_out_of_memory();
  if (status != GGML_STATUS_SUCCESS) lose(ggml_status_to_string(status));
}

void Backend::download(std::shared_ptr<Download> download) {
  const std::lock_guard lock(mutex_);
  downloads_.push_back(std::move(download));
  if (!is_busy_ || is_lost_) drain();
}

void Backend::wait() {
  if (!is_busy_) return;
  const std::lock_guard lock(mutex_);
  if (is_busy_) drain();
}

void Backend::wait_for(const Download& download) {
  if (download.is_done) return;
  // As long as it is not done, the device's user has not got past wait(), or the device is lost.
  const std::lock_guard lock(mutex_);
  if (!download.is_done) drain();
}

void Backend::drain() {
  const std::vector<std::shared_ptr<Download>> downloads = std::exchange(downloads_, {});
  const auto read_all = [&] {
    if (is_busy_) ggml_backend_synchronize(handle());
    for (const std::shared_ptr<Download>& download : downloads) {
      const auto source = std::move(download->source);
      std::vector<float>& values = download->rows.values;
      ggml_backend_tensor_get(source.get(), values.data(), download->first_row * source->nb[1],
                              values.size() * sizeof(float));
    }
  };
  try {
    checked(read_all);
  } catch (const std::bad_alloc&) {
    lose("the host ran out of memory while it read a result");  // which others may be waiting for
  }
  for (const std::shared_ptr<Download>& download : downloads) download->is_done = true;
  is_busy_ = false;
}

ggml_context_ptr make_context(std::size_t tensors, bool with_graph) {
  const std::size_t graph = with_graph ? ggml_graph_overhead_custom(tensors, false) : 0;
  return ggml_context_ptr(ggml_init({tensors * ggml_tensor_overhead() + graph, nullptr, true}));
}

}  // namespace ggml
}  // namespace fovea
