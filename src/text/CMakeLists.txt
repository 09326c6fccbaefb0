fovea_library(fovea_text
  SOURCES
    prompt_text.cpp qwen_vocabulary.cpp text_stream.cpp
    json_fields.cpp tokenizer.cpp tokenizer_file.cpp tokenizer_json.cpp tokenizer_tekken.cpp
    bpe/added_tokens.cpp bpe/byte_alphabet.cpp bpe/decoder.cpp bpe/model.cpp bpe/normalizer.cpp
    bpe/pattern.cpp bpe/pre_tokenizer.cpp bpe/regex_dialect.cpp bpe/vocabulary.cpp
    gguf/conventions.cpp gguf/read.cpp gguf/write.cpp
    grammar/builder.cpp grammar/characters.cpp grammar/compile.cpp grammar/gbnf.cpp grammar/matcher.cpp
    grammar/stacks.cpp grammar/token_trie.cpp
    chat/adapt.cpp chat/builtin_templates.cpp chat/call_syntax.cpp chat/chat.cpp chat/template.cpp chat/traits.cpp
    reply/reply_grammar.cpp reply/shape.cpp reply/splitter.cpp
    jinja/access.cpp jinja/budget.cpp jinja/evaluator.cpp jinja/expression_parser.cpp jinja/filters.cpp
    jinja/from_json.cpp
    jinja/globals.cpp jinja/interpreter.cpp jinja/lexer.cpp jinja/methods.cpp jinja/operators.cpp jinja/parser.cpp
    jinja/predicates.cpp jinja/printing.cpp jinja/sequence_filters.cpp jinja/strings.cpp jinja/value.cpp
  PUBLIC fovea_base
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::PCRE2 PkgConfig::UTF8PROC)

add_subdirectory(schema)
