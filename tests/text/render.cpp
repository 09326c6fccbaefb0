// fovea's side of tools/check_templates.py: reads a template and its cases, and writes each text or error.

#include <iostream>

#include "fovea/types/error.h"
#include "template_case.h"

int main() {
  using nlohmann::json;
  try {
    const json request = json::parse(std::cin);
    const std::string source = request.at("source");
    json results = json::array();
    for (const json& entry : request.at("cases")) {
      try {
        results.push_back({{"output", fovea::test::render_case(source, fovea::test::chat_of(entry))}});
      } catch (const fovea::Error& error) {
        results.push_back({{"output", nullptr}, {"error", error.what()}});
      }
    }
    std::cout << results << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
