// Streams the answer to a question about a picture.

#include <fovea/fovea.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: ask MODEL IMAGE QUESTION\n";
    return 2;
  }
  try {
    auto model = fovea::Model::load(argv[1]);
    const fovea::Prompt prompt{
        .messages = {{.role = "user", .parts = {fovea::load_image(argv[2]), argv[3]}}}};
    model.generate(prompt, {.max_tokens = 64,
                            .on_text = [](std::string_view text) { std::cout << text << std::flush; }});
    std::cout << '\n';
  } catch (const fovea::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
