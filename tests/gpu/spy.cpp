#include "gpu/spy.h"

#include <dlfcn.h>
#include <ggml-alloc.h>
#include <ggml-backend.h>

#include <stdexcept>

namespace {
fovea::test::Spy* active_spy = nullptr;
}

fovea::test::Spy::Spy() {
  active_spy = this;
}

fovea::test::Spy::~Spy() {
  active_spy = nullptr;
}

// The program's own definitions come before the library's.
#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

void ggml_backend_tensor_set(ggml_tensor* tensor, const void* data, size_t offset, size_t size) {
  if (active_spy != nullptr)
    active_spy->uploads.push_back({ggml_type_name(tensor->type), tensor->ne[1], tensor->ne[0]});
  REAL(ggml_backend_tensor_set)(tensor, data, offset, size);
}

void ggml_backend_tensor_get(const ggml_tensor* tensor, void* data, size_t offset, size_t size) {
  if (active_spy != nullptr)
    active_spy->downloads.push_back({ggml_type_name(tensor->type), tensor->ne[1], tensor->ne[0]});
  if (active_spy != nullptr) active_spy->bytes_downloaded += size;
  REAL(ggml_backend_tensor_get)(tensor, data, offset, size);
}

bool ggml_gallocr_alloc_graph(ggml_gallocr_t galloc, ggml_cgraph* graph) {
  if (active_spy != nullptr) ++active_spy->graphs_built;
  return REAL(ggml_gallocr_alloc_graph)(galloc, graph);
}

ggml_backend_buffer_t ggml_backend_buft_alloc_buffer(ggml_backend_buffer_type_t buft, size_t size) {
  if (active_spy != nullptr) {
    ++active_spy->buffers_taken;
    if (active_spy->is_memory_full) return nullptr;
  }
  return REAL(ggml_backend_buft_alloc_buffer)(buft, size);
}

bool ggml_backend_supports_op(ggml_backend_t backend, const ggml_tensor* op) {
  if (active_spy != nullptr && active_spy->missing_operation == ggml_op_desc(op)) return false;
  if (active_spy != nullptr && ggml_nbytes(op) > active_spy->largest_tensor) return false;
  return REAL(ggml_backend_supports_op)(backend, op);
}

void ggml_backend_dev_memory(ggml_backend_dev_t device, size_t* free, size_t* total) {
  REAL(ggml_backend_dev_memory)(device, free, total);
  if (active_spy != nullptr && active_spy->free_bytes > 0) *free = active_spy->free_bytes;
}

const char* ggml_backend_dev_description(ggml_backend_dev_t device) {
  if (active_spy != nullptr && !active_spy->description.empty()) return active_spy->description.c_str();
  return REAL(ggml_backend_dev_description)(device);
}

ggml_status ggml_backend_graph_compute_async(ggml_backend_t backend, ggml_cgraph* cgraph) {
  using Fault = fovea::test::Spy::Fault;
  if (active_spy != nullptr) {
    ++active_spy->graphs_run;
    if (active_spy->on_graph) active_spy->on_graph(cgraph);
    if (active_spy->compute_fault == Fault::status) return GGML_STATUS_FAILED;
    if (active_spy->compute_fault == Fault::exception)
      throw std::runtime_error("vk::Queue::submit: ErrorDeviceLost");
    if (active_spy->compute_fault == Fault::abort) GGML_ABORT("CUDA error");
  }
  return REAL(ggml_backend_graph_compute_async)(backend, cgraph);
}
