// Prints a document as Markdown or, given an output folder, reads a document or a folder of them into it.

#include <fovea/fovea.h>

#include <iostream>

namespace documents = fovea::documents;

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    std::cerr << "usage: read_document MODEL DOCUMENT [OUTPUT_FOLDER]\n";
    return 2;
  }
  try {
    const documents::Reader reader(fovea::Model::load(argv[1]));
    if (argc == 4) {
      const auto report = [](std::size_t, const fovea::Error& error) { std::cerr << error.what() << '\n'; };
      documents::ReadingJob job(documents::find_inputs({argv[2]}, argv[3]), argv[3]);
      job.run(reader, documents::model_identity(argv[1]), {.on_failure = report});
      return 0;
    }
    const auto document = documents::Document::open(argv[2]);
    documents::Writer writer(documents::Format::md, argv[2]);
    std::cout << writer.begin();
    for (int number = 1; number <= document.pages(); ++number) {
      const documents::Page page = reader.read(document, number);
      std::cout << writer.page(page);
      for (const documents::Concern& concern : page.concerns)
        std::cerr << "page " << number << ": " << concern.message << '\n';
    }
    std::cout << writer.end();
  } catch (const fovea::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
