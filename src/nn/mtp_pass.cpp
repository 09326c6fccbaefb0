#include "nn/mtp_pass.h"

#include <array>

namespace fovea {

void MtpPass::update(const Tensor& hidden) {
  plan_hidden_states();
  std::vector<RowRef> previous;
  for (int number = 0; const BatchSequence& sequence : batch_.sequences) {
    const int first = static_cast<int>(previous.size());
    previous.push_back({1, number++});
    for (int i = 1; i < std::ssize(sequence.layout); ++i) previous.push_back({0, first + i - 1});
  }
  keep_hidden_states(hidden);
  run(decoder_.output_device().gather_rows(std::array{hidden, last_hidden_}, previous), none_);
}

Tensor MtpPass::draft() {
  plan_hidden_states();
  Tensor hidden = decoder_.output_device().norm(run(last_hidden_, pass_.all), decoder_.mtp->final_norm);
  keep_hidden_states(hidden);
  return hidden;
}

void MtpPass::prepare(const TokenSelection& wanted) {
  pass_.embeddings();
  plan_hidden_states();
  pass_.prepare_layer(index(), decoder_.mtp->layer, wanted);
}

Tensor MtpPass::run(const Tensor& hidden, const TokenSelection& wanted) {
  const MtpLayer& mtp = decoder_.mtp.value();
  Device& device = *mtp.layer.device;
  const Tensor embeddings = move_to(device, decoder_.input_device(), pass_.embeddings());
  const Tensor both = side_by_side(
      device, std::array{device.norm(embeddings, mtp.embedding_norm), device.norm(hidden, mtp.hidden_norm)});
  const Tensor x = device.linear(both, mtp.projection, {.lora_scales = pass_.all.lora_scales()});
  return pass_.run_layer(index(), mtp.layer, x, pass_.all, wanted);
}

void MtpPass::plan_hidden_states() {
  if (last_hidden_) return;
  std::vector<Tensor> last;
  for (int first = 0; const BatchSequence& sequence : batch_.sequences) {
    last.push_back(sequence.recurrent.empty() ? Tensor{} : sequence.recurrent[index()]);
    for (const auto& [tokens, snapshot] : sequence.snapshots)
      snapshot_rows_.push_back({0, first + tokens - 1});
    first += static_cast<int>(sequence.layout.size());
  }
  kept_ = decoder_.output_device().plan_rows(static_cast<int>(snapshot_rows_.size()), decoder_.width());
  last_hidden_ = decoder_.output_device().recall_rows(last, decoder_.width());
  put_hidden_states_in_snapshots();  // a step that is replayed goes no further
}

void MtpPass::keep_hidden_states(const Tensor& hidden) {
  Device& device = decoder_.output_device();
  device.keep_rows(select_rows(device, hidden, snapshot_rows_), kept_);
  put_hidden_states_in_snapshots();
}

void MtpPass::put_hidden_states_in_snapshots() {
  for (auto row = kept_.rows.begin(); BatchSequence & sequence : batch_.sequences) {
    for (auto& [tokens, snapshot] : sequence.snapshots) snapshot[index()] = *row++;
  }
}

}  // namespace fovea
