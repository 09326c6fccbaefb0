#include "base/json.h"

#include <fmt/core.h>

#include "support/helpers.h"

namespace fovea::test {
namespace {

const std::string kLongText(5000, 'x');

TEST(Json, LongStringsKeepTheirPlacesAmongEscapedQuotesAndKeys) {
  const std::string text = fmt::format(
      R"({{"a\"":"\\","{0}":["{0}1","","\\\"{0}","{0}\n","{0}é",7,"{0}2"],"":"{0}3"}})", kLongText);
  const JsonDocument document(text);
  EXPECT_EQ(document.root().dump(), text);
  EXPECT_EQ(document.root().find(kLongText)->items[3]->text, kLongText + '\n');
}

TEST(Json, ErrorsAmongLongStringsNameTheirByte) {
  const auto is_refused_at = [](const std::string& valid_start, const std::string& rest) {
    EXPECT_THAT([&] { JsonDocument(valid_start + rest).root(); },
                fails_with(fmt::format("see byte {}", valid_start.size() + 1)));
  };
  const std::string quoted = '"' + kLongText + '"';
  is_refused_at("[" + quoted + "," + quoted, "}" + quoted);
  is_refused_at("[1,", "," + quoted + "]");
  is_refused_at("[" + quoted + ",\"" + kLongText, "\t\"]");
  is_refused_at("[" + quoted + ",\"" + kLongText, "\xFF\"]");
  is_refused_at("[" + quoted + ",\"" + kLongText, "");
}

}  // namespace
}  // namespace fovea::test
