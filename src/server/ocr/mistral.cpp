#include "server/ocr/mistral.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/strings.h"
#include "fovea/documents/writer.h"
#include "server/common/request/prompt_reader.h"
#include "server/common/request/settings.h"
#include "server/media/base64.h"

namespace fovea::server {
namespace {

constexpr int kLastMistralPage = 999'999;
constexpr std::size_t kLongestPageList = 4096;

/// "0,2-4" becomes "1,3-5".
std::string counted_from_one(const Field& pages) {
  const std::string text = pages.short_text(kLongestPageList);
  std::string shifted;
  for (const char* at = text.data(); at != text.data() + text.size();) {
    unsigned index = 0;
    const auto [end, error] = std::from_chars(at, text.data() + text.size(), index);
    if (end == at) {
      shifted += *at++;
      continue;
    }
    if (error != std::errc() || index > kLastMistralPage) pages.refuse("has a number that is too large");
    shifted += std::to_string(index + 1);
    at = end;
  }
  return shifted;
}

const char* mistral_block_type(documents::BlockKind kind) {
  using enum documents::BlockKind;
  constexpr std::pair<documents::BlockKind, const char*> kTypes[] = {
      {title, "title"},     {heading, "title"}, {page_header, "header"}, {page_footer, "footer"},
      {list_item, "list"},  {code, "code"},     {formula, "equation"},   {table, "table"},
      {caption, "caption"}, {picture, "image"}};
  for (const auto& [own, type] : kTypes) {
    if (own == kind) return type;
  }
  return "text";
}

/// In pixels. A block without a box gets the whole page.
struct PixelBox {
  PixelBox(const documents::Page& page, const documents::Block& block) {
    const documents::Box box = block.box.value_or(documents::Box{{0, 0}, {1, 1}});
    const auto width = static_cast<float>(page.size.width);
    const auto height = static_cast<float>(page.size.height);
    left = std::lround(box.top_left.x * width);
    top = std::lround(box.top_left.y * height);
    right = std::lround(box.bottom_right.x * width);
    bottom = std::lround(box.bottom_right.y * height);
  }

  Json json() const {
    return Json::object(
        {{"top_left_x", left}, {"top_left_y", top}, {"bottom_right_x", right}, {"bottom_right_y", bottom}});
  }

  long left, top, right, bottom;
};

/// The running headers or footers, which the Markdown leaves out.
Json running_text_json(const documents::Page& page, documents::BlockKind kind) {
  std::string text;
  for (const documents::Block& block : page.blocks) {
    if (block.kind == kind && documents::is_running_text(block))
      text += (text.empty() ? "" : "\n") + documents::plain_text(block);
  }
  return text.empty() ? Json() : Json(text);
}

/// Writes a document's pages in order, since images are numbered through all of them.
class MistralPageWriter {
 public:
  explicit MistralPageWriter(const MistralOptions& options) : options_(options) {}

  Json write(const documents::Page& page) {
    const Json images = take_images(page);
    // The resolution of the source is not known, and Mistral's clients demand a number.
    const Json size = Json::object({{"dpi", 0}, {"height", page.size.height}, {"width", page.size.width}});
    Json result = Json::object({{"index", page.number - 1},
                                {"markdown", markdown(page)},
                                {"images", images},
                                {"dimensions", size},
                                {"header", running_text_json(page, documents::BlockKind::page_header)},
                                {"footer", running_text_json(page, documents::BlockKind::page_footer)}});
    if (options_.includes_blocks) result.add("blocks", blocks(page));
    return result;
  }

 private:
  Json take_images(const documents::Page& page) {
    Json images = Json::array();
    image_ids_.assign(page.blocks.size(), "");
    for (std::size_t index = 0; index < page.blocks.size() && images_ < options_.most_images; ++index) {
      const documents::Block& block = page.blocks[index];
      const PixelBox box(page, block);
      if (block.figure.empty() ||
          std::min(box.right - box.left, box.bottom - box.top) < options_.least_image_side)
        continue;
      image_ids_[index] = fmt::format("img-{}.png", images_++);
      const Json bytes = options_.includes_image_bytes ? Json(data_url("image/png", block.figure)) : Json();
      images.push(box.json().add("id", image_ids_[index]).add("image_base64", bytes));
    }
    return images;
  }

  std::string markdown(const documents::Page& page) const {
    documents::Writer writer(documents::Format::md, "",
                             [this](const documents::Page&, int block) { return image_ids_[block]; });
    std::string text = writer.page(page);
    // `index` tells the page, and counts otherwise.
    if (const std::string mark = fmt::format("<!-- page {} -->", page.number); text.starts_with(mark))
      text.erase(0, mark.size());
    // Clients look for ![ID](ID), to put the image there.
    for (const std::string& id : image_ids_) {
      const std::size_t link = id.empty() ? std::string::npos : text.find("](" + id + ")");
      const std::size_t start = link == std::string::npos ? link : text.rfind("![", link);
      if (start != std::string::npos) text.replace(start + 2, link - start - 2, id);
    }
    return std::string(trimmed(text));
  }

  Json blocks(const documents::Page& page) const {
    Json list = Json::array();
    for (std::size_t index = 0; index < page.blocks.size(); ++index) {
      const documents::Block& block = page.blocks[index];
      Json entry = PixelBox(page, block).json();
      entry.add("type", mistral_block_type(block.kind)).add("content", documents::plain_text(block));
      if (block.kind == documents::BlockKind::picture) entry.add("image_id", image_ids_[index]);
      list.push(entry);
    }
    return list;
  }

  MistralOptions options_;
  int images_ = 0;
  std::vector<std::string> image_ids_;  ///< for each block of the page; empty for one that is not listed
};

/// Mistral's clients read no list of failures, so the page itself says it.
Json failed_mistral_page(int number) {
  return Json::object({{"index", number - 1},
                       {"markdown", "<!-- This page could not be read. -->"},
                       {"images", Json::array()},
                       {"dimensions", Json()}});
}

}  // namespace

MistralOptions read_mistral_options(const Field& body, Call& call) {
  refuse_unless(body["stream"], "false", "Mistral's form has no events; send file or url");
  refuse_unless(body["document_annotation_prompt"], "null", "a chat with a file part takes a schema");
  if (body["table_format"]) call.add_notice("table_format has no effect: tables stay in the Markdown");
  if (body["confidence_scores_granularity"])
    call.add_notice(
        "confidence_scores_granularity has no effect: the json format has each block's confidence");
  MistralOptions options{.includes_image_bytes = body["include_image_base64"].flag_or(false),
                         .includes_blocks = body["include_blocks"].flag_or(false)};
  if (const Field most = body["image_limit"]) options.most_images = most.integer(0);
  if (const Field side = body["image_min_size"]) options.least_image_side = side.integer(0);
  return options;
}

documents::PageRanges read_mistral_pages(const Field& pages) {
  if (pages.is_text()) return documents::PageRanges(counted_from_one(pages));
  std::string list;
  for (const Field& index : pages.items())
    list += fmt::format("{}{}", list.empty() ? "" : ",", index.integer(0, kLastMistralPage) + 1);
  return documents::PageRanges(list);
}

SentFile read_mistral_document(Call& call, const Field& document) {
  refuse_stored_file(document["file_id"], "a data URL in document_url");
  const char* usual = document["image_url"] ? "image_url" : "document_url";
  const Field url = document[document["type"].one_of({"document_url", "image_url"}, usual)];
  return read_url(call, url.is_object() ? url["url"] : url);
}

Json mistral_pages_json(const std::vector<documents::Page>& pages, const std::map<int, std::string>& failures,
                        const MistralOptions& options) {
  return Json::deferred([&pages, &failures, options](const Json::Sink& sink) {
    MistralPageWriter writer(options);
    auto page = pages.begin();
    auto failure = failures.begin();
    sink("[");
    for (const char* comma = ""; page != pages.end() || failure != failures.end(); comma = ",") {
      const bool has_failed =
          page == pages.end() || (failure != failures.end() && failure->first < page->number);
      sink(comma);
      (has_failed ? failed_mistral_page((failure++)->first) : writer.write(*page++)).write(sink);
    }
    sink("]");
  });
}

}  // namespace fovea::server
