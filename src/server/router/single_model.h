#pragma once

#include "server/router/router.h"

namespace fovea::server {

/// The router of a server that was given one model. Any name but an adapter's means that model, and
/// it never leaves.
class SingleModel final : public Router {
 public:
  SingleModel(Model model, ApiOptions options);

  const RouterOptions* options() const override { return nullptr; }
  const ApiOptions& api() const override { return service_->options; }
  Metrics& metrics() override { return service_->metrics; }

  std::vector<ServedModel> models() override;
  ServedModel find(const ModelChoice& choice) override;
  void visit(const Visitor& visitor) override { visitor(service_->model_id(), service_.get(), metrics()); }

  std::shared_ptr<Service> acquire(const ModelChoice&, const std::stop_token&) override { return service_; }
  void unload(const std::string&, const std::stop_token&) override {}

 private:
  const std::shared_ptr<Service> service_;
  const std::chrono::system_clock::time_point loaded_ = std::chrono::system_clock::now();
};

}  // namespace fovea::server
