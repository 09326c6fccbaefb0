// An input is a message that was typed or pasted into a chat. A slash stands for a folder of a few files, so
// that no other is looked into.

#include <algorithm>

#include "base/strings.h"
#include "cli/typed_paths.h"
#include "fuzz/target.h"

namespace fovea::fuzz {
namespace {

std::string folder_of_typed_files() {
  for (const char* name : {"a.png", "a b.png", "it's (é).png"})
    scratch_file(std::string("typed/") + name, test_data("images/one-pixel.png"));
  scratch_file("typed/c.pdf", "%PDF-1.4\n");
  return scratch_file("typed/text.png", "words").parent_path() / "";
}

void run_paths(std::string_view input) {
  static const std::string kFolder = folder_of_typed_files();
  const std::string message = replaced(replaced(input, "/", kFolder), "file:", "file://");
  cli::typed_path(message);
  const cli::MessageWithPaths found = cli::find_pasted_paths(message, true);
  require(!found.files.empty() || found.text == message, "a message without paths stays as it is");
  for (const std::string& file : found.files)
    require(cli::is_attachable(file) && std::ranges::count(found.files, file) == 1, "a file is found once");
}

Strings paths_seeds() {
  return {"/a.png What is this?", R"(Is '/a b.png' like "/it's (é).png", or (/a\ b.png)?)",
          "file:/a%20b.png file:localhost/c.pdf\n`/absent.jpg` /text.png", "Read ~/a.png and /a b.png."};
}

}  // namespace

const Target kPaths = {"paths", run_paths, paths_seeds,
                       R"(/ /a.png /c.pdf file: ~ ' " \ ` ( ) %00 %2F %e9 .. ?)"};

}  // namespace fovea::fuzz
