#include "engine/pass.h"

#include "engine/state/token_layout.h"

namespace fovea {

void run_pass(Step& step, std::span<Share* const> shares, Output output, const std::stop_token& stop) {
  for (const Share* share : shares) {
    const PlannedPrompt& prompt = share->job->prompt;
    step.begin(share->job->sequence);
    for (int row = share->first_row; row < share->end_row; ++row) {
      if (prompt.is_image_row(row)) {
        const RowRef source = prompt.image_rows[row];
        step.add_embedding(share->images[source.source], source.row, prompt.layout[row]);
      } else {
        step.add_token(prompt.tokens[row], prompt.layout[row]);
      }
      if (output == Output::hidden_states || row + 1 == prompt.size()) step.want_output(-1);
    }
    if (share->end_row < prompt.size()) continue;
    for (const TokenId draft : share->job->drafts) {
      step.add_token(draft, causal_row_after(share->job->sequence.layout()));
      step.want_output(-1);
    }
  }
  const std::vector<HostRows> outputs = step.run(output, stop);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    shares[i]->output = outputs[i];
    // A draft's row lies unseen in its page until Job::keep_draft, so no wrong one is ever shared.
    // Dropping drafts frees no page. Between a prompt's chunks, a resize would free its reserved ones.
    KvSequence& sequence = shares[i]->job->sequence;
    if (sequence.length() > shares[i]->end_row) sequence.resize(shares[i]->end_row);
  }
}

}  // namespace fovea
