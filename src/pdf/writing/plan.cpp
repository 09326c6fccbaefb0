#include "pdf/writing/plan.h"

#include <unistd.h>

#include <algorithm>

#include "pdf/poppler_errors.h"
#include "pdf/protocol.h"
#include "pdf/unicode.h"

namespace fovea::pdf {

std::string PlanBytes::read() const {
  std::string bytes(count, '\0');
  const ssize_t got = pread(kPlanFile, bytes.data(), count, offset);
  if (got < 0) throw RenderFailure("cannot read a temporary file");
  bytes.resize(got);
  return bytes;
}

std::optional<PlannedPage> PlanReader::next() {
  constexpr std::size_t kPiece = 1 << 14;
  std::string line;
  for (bool is_whole = false; !is_whole;) {
    const std::string piece = PlanBytes{offset_, kPiece}.read();
    if (piece.empty()) return std::nullopt;
    const std::size_t end = piece.find('\n');
    is_whole = end != std::string::npos;
    const std::size_t taken = is_whole ? end + 1 : piece.size();
    line.append(piece, 0, taken);
    offset_ += static_cast<off_t>(taken);
  }
  nlohmann::json record = nlohmann::json::parse(line);
  PlannedPage page{.number = record.at("number"), .bytes = {offset_, record.at("bytes")}};
  page.picture = std::move(record["picture"]);
  offset_ += static_cast<off_t>(page.bytes.count);
  for (const nlohmann::json& word : record.at("words"))
    page.words.push_back(
        {from_utf8(word.at("text").get<std::string>()), word.at("corners"), word.at("area")});
  return page;
}

}  // namespace fovea::pdf
