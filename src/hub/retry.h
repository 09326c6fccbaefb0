#pragma once

#include <cstdint>
#include <functional>

#include "fovea/types/download.h"
#include "net/http_client.h"

namespace fovea {

/// Throws a TransferError for a status that may pass, with the wait that the server asks for.
void throw_if_transient(const HttpResponse& response);

/// Calls `attempt` again, after growing pauses, while it throws TransferError. As long as `progress` keeps
/// rising, failures do not count. The last one is thrown, and so is at once any that `is_hopeless` or that
/// asks for a longer wait than the Hub's rate limit ever does. The user is told of each wait that is asked
/// for.
void retry_transfer(const std::function<void()>& attempt, const std::function<std::uint64_t()>& progress,
                    const std::function<bool(const TransferError&)>& is_hopeless,
                    const DownloadOptions& options);

}  // namespace fovea
