#include "documents/folder/pdf_output.h"

#include <functional>

#include "base/hash.h"
#include "fovea/documents/pdf_writer.h"

namespace fovea::documents {

PdfOutput::PdfOutput(const TextPlan& plan, const std::string& name) : PlannedOutput(plan, name) {
  for (auto& [number, written] : origin_.pages) {
    const Page page = plan.files.journal.entry(number).page;
    if (!page.is_blank) written.text = digest_of(page_to_json(page));
  }
}

/// It goes by what the file was made from, since making it is slow, and an encrypted one differs every time.
bool PdfOutput::is_current() const {
  return found_.digest && found_.record.digests.size() == 1 && found_.record.origin == origin_;
}

void PdfOutput::write() const {
  if (is_current() && (found_.is_ours() || !plan_.overwrites)) return;
  const OutputFiles& files = plan_.files;
  PdfWriter writer(*plan_.input.document);
  for (const int number : plan_.numbers) writer.add(files.journal.entry(number).page, plan_.input.stop);
  writer.finish(plan_.input.stop);

  Hasher hasher;
  writer.copy_to([&](std::string_view bytes) { hasher.add(bytes); });
  const std::string digest = hasher.finish();
  if (files.is_due(found_, digest, plan_.overwrites)) {
    files.replace(found_, digest, std::bind_front(&PdfWriter::copy_to, &writer),
                  !found_.is_ours() || !supersedes(found_));
  }
  files.journal.record_output(found_.name, {{digest}, origin_});
}

}  // namespace fovea::documents
