#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

struct ggml_cgraph;

namespace fovea::test {

/// Stands between fovea and ggml: counts what passes, and plants faults. One exists at a time.
struct Spy {
  Spy();
  ~Spy();

  struct Transfer {
    std::string type;
    std::int64_t rows;
    std::int64_t columns;

    bool operator==(const Transfer&) const = default;
  };

  std::vector<Transfer> uploads;
  std::vector<Transfer> downloads;
  std::size_t bytes_downloaded = 0;
  int graphs_built = 0;
  int graphs_run = 0;
  int buffers_taken = 0;

  std::function<void(ggml_cgraph*)> on_graph;  ///< sees each graph before it runs

  enum class Fault : std::uint8_t { none, status, exception, abort };
  Fault compute_fault = Fault::none;
  std::string missing_operation;
  std::size_t largest_tensor = SIZE_MAX;  ///< in bytes
  bool is_memory_full = false;
  std::size_t free_bytes = 0;  ///< that the device reports, unless 0
  std::string description;     ///< likewise
};

}  // namespace fovea::test
