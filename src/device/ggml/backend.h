#pragma once

#include <ggml-cpp.h>

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "device/gpu.h"

namespace fovea::ggml {

/// Rows of a float32 tensor, on their way to the host.
struct Download {
  std::shared_ptr<const ggml_tensor> source;  ///< until it is done
  int first_row = 0;
  Rows rows;  ///< already of the right size
  std::atomic<bool> is_done = false;
};

/// One open ggml device, and the one way in which its failures come out. A graph may run while the host goes
/// on, but the next call to the device waits for it, so nothing that the graph uses changes under it.
class Backend {
 public:
  explicit Backend(GpuInfo gpu);

  const GpuInfo& info() const { return info_; }
  ggml_backend_t handle() const { return handle_.get(); }
  ggml_backend_buffer_type_t buffer_type() const { return ggml_backend_get_default_buffer_type(handle()); }

  /// Returns calls(). Whatever a driver throws, and whatever ggml would abort on, loses the device for good.
  template <typename Calls>
  auto guarded(const Calls& calls) {
    wait();
    return checked(calls);
  }

  std::string loss() const { return is_lost_ ? loss_ : ""; }

  [[noreturn]] void lose(const std::string& cause);
  [[noreturn]] void fail_out_of_memory() const;

  /// Fails, naming the operation, unless the device can compute `node`.
  void require(const ggml_tensor& node) const;

  void start(ggml_cgraph& graph);
  bool is_busy() const { return is_busy_; }
  /// It is made as soon as the running graph has ended.
  void download(std::shared_ptr<Download> download);
  /// Waits for the running graph, and makes the downloads.
  void wait();
  /// Unlike the other functions, this one may be called while another thread uses the device.
  void wait_for(const Download& download);

 private:
  template <typename Calls>
  std::invoke_result_t<const Calls&> checked(const Calls& calls) {
    if (is_lost_) throw EngineFailure(loss_, {remedy::use_cpu()});
    try {
      return calls();
    } catch (const Error&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      lose(error.what());
    }
  }

  void open();
  /// The caller holds mutex_.
  void drain();

  GpuInfo info_;
  ggml_backend_ptr handle_;
  std::string loss_;
  std::atomic<bool> is_lost_ = false;  ///< loss_ no longer changes

  std::mutex mutex_;
  std::atomic<bool> is_busy_ = false;  ///< a graph or a download has not been waited for
  std::vector<std::shared_ptr<Download>> downloads_;
};

inline void clear_rows(Backend& backend, ggml_tensor& tensor, std::int64_t first, std::int64_t count) {
  backend.guarded(
      [&] { ggml_backend_tensor_memset(&tensor, 0, first * tensor.nb[1], count * tensor.nb[1]); });
}

inline void clear(Backend& backend, ggml_tensor& tensor) {
  clear_rows(backend, tensor, 0, ggml_nrows(&tensor));
}

/// For this many tensors that have no memory yet, and a graph of them if one is asked for.
ggml_context_ptr make_context(std::size_t tensors, bool with_graph = false);

}  // namespace fovea::ggml
