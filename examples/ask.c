// ask.cpp through the C API.

#include <fovea/c_api.h>
#include <stdio.h>

static void print_text(const char* text, size_t size, void* stream) {
  fwrite(text, 1, size, stream);
  fflush(stream);
}

int main(int argc, char** argv) {
  if (argc != 4) {
    fputs("usage: ask_c MODEL IMAGE QUESTION\n", stderr);
    return 2;
  }
  fovea_model* model = NULL;
  fovea_image* image = NULL;
  fovea_answer* answer = NULL;

  fovea_status status = fovea_model_load(argv[1], NULL, NULL, &model);
  if (status == FOVEA_OK) status = fovea_image_load(argv[2], NULL, &image);
  if (status == FOVEA_OK) {
    const fovea_part parts[] = {{.image = image}, {.text = argv[3]}};
    const fovea_generate_options options = {
        .size = sizeof options, .max_tokens = 64, .on_text = print_text, .user_data = stdout};
    status = fovea_generate(model, parts, 2, &options, NULL, &answer);
  }
  if (status == FOVEA_OK) {
    putchar('\n');
  } else {
    fprintf(stderr, "%s\n", fovea_last_error());
  }

  fovea_answer_free(answer);
  fovea_image_free(image);
  fovea_model_free(model);
  return status == FOVEA_OK ? 0 : 1;
}
