#include <string_view>

#include "server/api/endpoints/endpoints.h"

namespace fovea::server {
namespace {

constexpr std::string_view kDescription = R"json({
"openapi": "3.1.0",
"info": {"title": "fovea", "version": "1",
  "description": "OpenAI's and llama-server's routes. Unknown fields and nulls are ignored."},
"security": [{}, {"bearer": []}, {"header": []}],
"paths": {
  "/v1/chat/completions": {"$ref": "#/components/pathItems/Chat"},
  "/chat/completions": {"$ref": "#/components/pathItems/Chat"},
  "/v1/completions": {"$ref": "#/components/pathItems/Text"},
  "/completion": {"$ref": "#/components/pathItems/Native"},
  "/completions": {"$ref": "#/components/pathItems/Native"},
  "/v1/embeddings": {"$ref": "#/components/pathItems/Embeddings"},
  "/embeddings": {"$ref": "#/components/pathItems/NativeEmbeddings"},
  "/embedding": {"$ref": "#/components/pathItems/NativeEmbeddings"},
  "/tokenize": {"$ref": "#/components/pathItems/Tokenize"},
  "/detokenize": {"$ref": "#/components/pathItems/Detokenize"},
  "/apply-template": {"$ref": "#/components/pathItems/ApplyTemplate"},
  "/health": {"$ref": "#/components/pathItems/Health"},
  "/v1/health": {"$ref": "#/components/pathItems/Health"},
  "/v1/models": {"$ref": "#/components/pathItems/Models"},
  "/models": {"$ref": "#/components/pathItems/Models"},
  "/props": {"$ref": "#/components/pathItems/Props"},
  "/slots": {"$ref": "#/components/pathItems/Slots"},
  "/metrics": {"$ref": "#/components/pathItems/Metrics"},
  "/openapi.json": {"$ref": "#/components/pathItems/Description"}
},
"components": {
  "securitySchemes": {
    "bearer": {"type": "http", "scheme": "bearer"},
    "header": {"type": "apiKey", "in": "header", "name": "X-Api-Key"}
  },
  "responses": {"Failure": {
    "description": "A 4xx names the caller's mistake. A 429 comes with Retry-After.",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
  }},
  "pathItems": {
    "Chat": {"post": {
      "summary": "Answer a chat",
      "requestBody": {
        "required": true,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/ChatRequest"}}}
      },
      "responses": {
        "200": {
          "description": "Success",
          "content": {
            "application/json": {"schema": {"$ref": "#/components/schemas/ChatReply"}},
            "text/event-stream": {}
          }
        },
        "default": {"$ref": "#/components/responses/Failure"}
      }
    }},
    "Text": {"post": {
      "summary": "Continue raw prompts, in OpenAI's form",
      "requestBody": {
        "required": true,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/TextRequest"}}}
      },
      "responses": {
        "200": {
          "description": "Success",
          "content": {
            "application/json": {"schema": {"$ref": "#/components/schemas/TextReply"}},
            "text/event-stream": {}
          }
        },
        "default": {"$ref": "#/components/responses/Failure"}
      }
    }},
    "Native": {"post": {
      "summary": "Continue raw prompts, in llama-server's form",
      "requestBody": {
        "required": true,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/NativeRequest"}}}
      },
      "responses": {
        "200": {
          "description": "Success",
          "content": {
            "application/json": {"schema": {"anyOf": [
              {"$ref": "#/components/schemas/NativeResult"},
              {"type": "array", "items": {"$ref": "#/components/schemas/NativeResult"}}
            ]}},
            "text/event-stream": {}
          }
        },
        "default": {"$ref": "#/components/responses/Failure"}
      }
    }},
    "Embeddings": {"post": {
      "summary": "Pooled hidden states; needs --embeddings",
      "requestBody": {
        "required": true,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/EmbeddingRequest"}}}
      },
      "responses": {
        "200": {
          "description": "Success",
          "content": {"application/json": {"schema": {
            "type": "object", "required": ["object", "model", "usage", "data"],
            "properties": {
              "object": {"type": "string"}, "model": {"type": "string"},
              "usage": {
                "type": "object", "required": ["prompt_tokens", "total_tokens"],
                "properties": {"prompt_tokens": {"type": "integer"}, "total_tokens": {"type": "integer"}}
              },
              "data": {
                "type": "array",
                "items": {
                  "type": "object", "required": ["object", "index", "embedding"],
                  "properties": {
                    "object": {"type": "string"}, "index": {"type": "integer"},
                    "embedding": {"anyOf": [
                      {"type": "array", "items": {"type": "number"}}, {"type": "string"}
                    ]}
                  }
                }
              }
            }
          }}}
        },
        "default": {"$ref": "#/components/responses/Failure"}
      }
    }},
    "NativeEmbeddings": {"post": {
      "summary": "Hidden states, pooled or for each token; needs --embeddings",
      "requestBody": {
        "required": true,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/EmbeddingRequest"}}}
      },
      "responses": {
        "200": {
          "description": "Success",
          "content": {"application/json": {"schema": {
            "type": "array",
            "items": {
              "type": "object", "required": ["index", "embedding"],
              "properties": {
                "index": {"type": "integer"},
                "embedding": {"type": "array", "items": {"type": "array", "items": {"type": "number"}}}
              }
            }
          }}}
        },
        "default": {"$ref": "#/components/responses/Failure"}
      }
    }},
    "Tokenize": {"post": {
      "summary": "Text to token ids",
      "requestBody": {
        "required": true,
        "content": {"application/json": {"schema": {
          "type": "object",
          "properties": {
            "content": {"anyOf": [
              {"type": "string"},
              {"type": "array", "items": {"anyOf": [{"type": "integer"}, {"type": "string"}]}}
            ]},
            "add_special": {"type": "boolean"}, "parse_special": {"type": "boolean"},
            "with_pieces": {"type": "boolean"}
          }
        }}}
      },
      "responses": {
        "200": {
          "description": "Success",
          "content": {"application/json": {"schema": {
            "type": "object", "required": ["tokens"],
            "properties": {"tokens": {
              "type": "array",
              "items": {"anyOf": [
                {"type": "integer"},
                {
                  "type": "object", "required": ["id", "piece"],
                  "properties": {
                    "id": {"type": "integer"},
                    "piece": {"anyOf": [
                      {"type": "string"}, {"type": "array", "items": {"type": "integer"}}
                    ]}
                  }
                }
              ]}
            }}
          }}}
        },
        "default": {"$ref": "#/components/responses/Failure"}
      }
    }},
    "Detokenize": {"post": {
      "summary": "Token ids to text",
      "requestBody": {
        "required": true,
        "content": {"application/json": {"schema": {
          "type": "object", "properties": {"tokens": {"type": "array", "items": {"type": "integer"}}}
        }}}
      },
      "responses": {
        "200": {
          "description": "Success",
          "content": {"application/json": {"schema": {
            "type": "object", "required": ["content"], "properties": {"content": {"type": "string"}}
          }}}
        },
        "default": {"$ref": "#/components/responses/Failure"}
      }
    }},
    "ApplyTemplate": {"post": {
      "summary": "A chat as its template writes it",
      "requestBody": {
        "required": true, "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Chat"}}}
      },
      "responses": {
        "200": {
          "description": "Success",
          "content": {"application/json": {"schema": {
            "type": "object", "required": ["prompt"], "properties": {"prompt": {"type": "string"}}
          }}}
        },
        "default": {"$ref": "#/components/responses/Failure"}
      }
    }},
    "Health": {"get": {
      "summary": "Whether the model is loaded", "security": [],
      "responses": {
        "200": {
          "description": "Success",
          "content": {"application/json": {"schema": {
            "type": "object", "required": ["status"], "properties": {"status": {"enum": ["ok"]}}
          }}}
        },
        "default": {"$ref": "#/components/responses/Failure"}
      }
    }},
    "Models": {"get": {
      "summary": "The one model", "security": [],
      "responses": {
        "200": {
          "description": "Success",
          "content": {"application/json": {"schema": {
            "type": "object", "required": ["object", "data", "models"],
            "properties": {
              "object": {"enum": ["list"]},
              "data": {
                "type": "array",
                "items": {
                  "type": "object", "required": ["id", "aliases", "meta"],
                  "properties": {
                    "id": {"type": "string"}, "aliases": {"type": "array", "items": {"type": "string"}},
                    "meta": {"type": "object"}
                  }
                }
              },
              "models": {"type": "array", "items": {"type": "object"}}
            }
          }}}
        },
        "default": {"$ref": "#/components/responses/Failure"}
      }
    }},
    "Props": {"get": {
      "summary": "Defaults, the chat template and the media marker",
      "responses": {
        "200": {
          "description": "Success",
          "content": {"application/json": {"schema": {
            "type": "object",
            "required": [
              "default_generation_settings", "total_slots", "modalities", "media_marker", "chat_template"
            ],
            "properties": {
              "default_generation_settings": {"type": "object"}, "total_slots": {"type": "integer"},
              "modalities": {"type": "object"}, "media_marker": {"type": "string"},
              "chat_template": {"type": "string"}
            }
          }}}
        },
        "default": {"$ref": "#/components/responses/Failure"}
      }
    }},
    "Slots": {"get": {
      "summary": "What each slot is doing",
      "parameters": [
        {
          "name": "fail_on_no_slot", "in": "query", "description": "503 if all are busy.",
          "schema": {"type": "integer"}
        }
      ],
      "responses": {
        "200": {
          "description": "Success",
          "content": {"application/json": {"schema": {
            "type": "array",
            "items": {
              "type": "object", "required": ["id", "n_ctx", "is_processing"],
              "properties": {
                "id": {"type": "integer"}, "n_ctx": {"type": "integer"},
                "is_processing": {"type": "boolean"}, "id_task": {"type": "integer"},
                "params": {"type": "object"}, "next_token": {"type": "array", "items": {"type": "object"}}
              }
            }
          }}}
        },
        "default": {"$ref": "#/components/responses/Failure"}
      }
    }},
    "Metrics": {"get": {
      "summary": "Figures for Prometheus; needs --metrics",
      "responses": {
        "200": {"description": "Success", "content": {"text/plain": {}}},
        "default": {"$ref": "#/components/responses/Failure"}
      }
    }},
    "Description": {"get": {
      "summary": "This description",
      "responses": {
        "200": {"description": "Success", "content": {"application/json": {"schema": {"type": "object"}}}},
        "default": {"$ref": "#/components/responses/Failure"}
      }
    }}
  },
  "schemas": {
    "Settings": {
      "type": "object",
      "properties": {
        "max_tokens": {"type": "integer", "minimum": -1},
        "max_completion_tokens": {"type": "integer", "minimum": -1},
        "n_predict": {"type": "integer", "minimum": -1},
        "n": {"type": "integer", "minimum": 1, "description": "At most the number of slots."},
        "n_cmpl": {"type": "integer", "minimum": 1},
        "stop": {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]},
        "seed": {"type": "integer"}, "temperature": {"type": "number"}, "top_k": {"type": "integer"},
        "top_p": {"type": "number", "minimum": 0, "maximum": 1},
        "min_p": {"type": "number", "minimum": 0, "maximum": 1}, "repeat_penalty": {"type": "number"},
        "repeat_last_n": {"type": "integer", "minimum": -1}, "presence_penalty": {"type": "number"},
        "frequency_penalty": {"type": "number"},
        "logit_bias": {
          "type": ["object", "array"], "description": "Token id or text to a number, or false to forbid."
        },
        "ignore_eos": {"type": "boolean"}, "n_probs": {"type": "integer", "minimum": 0, "maximum": 100},
        "cache_prompt": {"type": "boolean"}, "stream": {"type": "boolean"},
        "stream_options": {"type": "object", "properties": {"include_usage": {"type": "boolean"}}},
        "timings_per_token": {"type": "boolean"}, "return_progress": {"type": "boolean"}
      }
    },
    "ImageBudget": {
      "type": "object",
      "properties": {
        "image_max_tokens": {"type": "integer", "minimum": 1},
        "image_min_tokens": {"type": "integer", "minimum": 1}
      }
    },
    "ImageUrl": {"type": "string", "description": "A data, http(s) or file URL, or bare base64."},
    "Part": {"anyOf": [
      {
        "type": "object", "required": ["type", "text"],
        "properties": {"type": {"enum": ["text"]}, "text": {"type": "string"}}
      },
      {
        "type": "object", "required": ["type", "image_url"],
        "properties": {
          "type": {"enum": ["image_url"]},
          "image_url": {"anyOf": [
            {"$ref": "#/components/schemas/ImageUrl"},
            {
              "type": "object", "required": ["url"],
              "properties": {
                "url": {"$ref": "#/components/schemas/ImageUrl"},
                "detail": {"enum": ["auto", "low", "high", "original"]}
              }
            }
          ]}
        }
      }
    ]},
    "Message": {
      "type": "object", "required": ["role"],
      "properties": {
        "role": {"enum": ["system", "developer", "user", "assistant", "tool"]},
        "content": {"anyOf": [
          {"type": "string"}, {"type": "array", "items": {"$ref": "#/components/schemas/Part"}},
          {"type": "null"}
        ]},
        "tool_calls": {"type": "array", "items": {"type": "object"}}, "tool_call_id": {"type": "string"}
      }
    },
    "Chat": {
      "type": "object", "required": ["messages"],
      "properties": {
        "messages": {"type": "array", "items": {"$ref": "#/components/schemas/Message"}},
        "tools": {"type": "array", "items": {"type": "object"}}, "tool_choice": {"enum": ["auto", "none"]},
        "chat_template_kwargs": {"type": "object"}, "add_generation_prompt": {"type": "boolean"},
        "continue_final_message": {"type": "boolean"}
      }
    },
    "RawPrompt": {"anyOf": [
      {"type": "string"}, {"type": "array", "items": {"anyOf": [{"type": "integer"}, {"type": "string"}]}},
      {
        "type": "object", "required": ["prompt_string"],
        "properties": {
          "prompt_string": {"type": "string", "description": "With a media marker for each image."},
          "multimodal_data": {"type": "array", "items": {"$ref": "#/components/schemas/ImageUrl"}}
        }
      },
      {
        "type": "object", "required": ["content"],
        "properties": {"content": {"type": "array", "items": {"$ref": "#/components/schemas/Part"}}}
      }
    ]},
    "RawPrompts": {"anyOf": [
      {"$ref": "#/components/schemas/RawPrompt"},
      {"type": "array", "items": {"$ref": "#/components/schemas/RawPrompt"}}
    ]},
    "ChatRequest": {"allOf": [
      {"$ref": "#/components/schemas/Chat"}, {"$ref": "#/components/schemas/Settings"},
      {"$ref": "#/components/schemas/ImageBudget"},
      {
        "type": "object",
        "properties": {
          "logprobs": {"type": "boolean"}, "top_logprobs": {"type": "integer", "minimum": 0, "maximum": 20}
        }
      }
    ]},
    "TextRequest": {"allOf": [
      {"$ref": "#/components/schemas/Settings"}, {"$ref": "#/components/schemas/ImageBudget"},
      {
        "type": "object", "required": ["prompt"],
        "properties": {
          "prompt": {"$ref": "#/components/schemas/RawPrompts"},
          "logprobs": {"type": "integer", "minimum": 0, "maximum": 100}
        }
      }
    ]},
    "NativeRequest": {"allOf": [
      {"$ref": "#/components/schemas/Settings"}, {"$ref": "#/components/schemas/ImageBudget"},
      {
        "type": "object", "required": ["prompt"],
        "properties": {
          "prompt": {"$ref": "#/components/schemas/RawPrompts"}, "return_tokens": {"type": "boolean"},
          "response_fields": {"type": "array", "items": {"type": "string"}}
        }
      }
    ]},
    "EmbeddingRequest": {"allOf": [
      {"$ref": "#/components/schemas/ImageBudget"},
      {"anyOf": [
        {
          "type": "object", "required": ["input"],
          "properties": {"input": {"$ref": "#/components/schemas/RawPrompts"}}
        },
        {
          "type": "object", "required": ["content"],
          "properties": {"content": {"$ref": "#/components/schemas/RawPrompts"}}
        },
        {"$ref": "#/components/schemas/Chat"}
      ]},
      {
        "type": "object",
        "properties": {
          "encoding_format": {"enum": ["float", "base64"]},
          "embd_normalize": {
            "type": "integer", "minimum": -1,
            "description": "-1 none, 0 largest value, or the p of a p-norm."
          },
          "cache_prompt": {"type": "boolean"}
        }
      }
    ]},
    "Usage": {
      "type": "object",
      "required": ["prompt_tokens", "completion_tokens", "total_tokens", "prompt_tokens_details"],
      "properties": {
        "prompt_tokens": {"type": "integer"}, "completion_tokens": {"type": "integer"},
        "total_tokens": {"type": "integer"},
        "prompt_tokens_details": {
          "type": "object", "required": ["cached_tokens"],
          "properties": {"cached_tokens": {"type": "integer"}}
        }
      }
    },
    "Timings": {
      "type": "object",
      "properties": {
        "cache_n": {"type": "integer"}, "prompt_n": {"type": "integer"}, "prompt_ms": {"type": "number"},
        "prompt_per_token_ms": {"type": "number"}, "prompt_per_second": {"type": "number"},
        "predicted_n": {"type": "integer"}, "predicted_ms": {"type": "number"},
        "predicted_per_token_ms": {"type": "number"}, "predicted_per_second": {"type": "number"}
      }
    },
    "Logprob": {
      "type": "object", "required": ["id", "token", "bytes", "logprob"],
      "properties": {
        "id": {"type": "integer"}, "token": {"type": "string"},
        "bytes": {"type": "array", "items": {"type": "integer"}}, "logprob": {"type": "number"},
        "top_logprobs": {"type": "array", "items": {"$ref": "#/components/schemas/Logprob"}}
      }
    },
    "Envelope": {
      "type": "object", "required": ["id", "object", "created", "model", "usage", "timings"],
      "properties": {
        "id": {"type": "string"}, "object": {"type": "string"}, "created": {"type": "integer"},
        "model": {"type": "string"}, "system_fingerprint": {"type": "string"},
        "usage": {"$ref": "#/components/schemas/Usage"}, "timings": {"$ref": "#/components/schemas/Timings"},
        "truncated": {"type": "boolean", "description": "Context shift dropped messages."}
      }
    },
    "FinishReason": {"enum": ["stop", "length"]},
    "ChatReply": {"allOf": [
      {"$ref": "#/components/schemas/Envelope"},
      {
        "type": "object", "required": ["choices"],
        "properties": {"choices": {
          "type": "array",
          "items": {
            "type": "object", "required": ["index", "message", "finish_reason"],
            "properties": {
              "index": {"type": "integer"},
              "message": {
                "type": "object", "required": ["role", "content"],
                "properties": {"role": {"enum": ["assistant"]}, "content": {"type": "string"}}
              },
              "finish_reason": {"$ref": "#/components/schemas/FinishReason"},
              "logprobs": {
                "type": "object", "required": ["content"],
                "properties": {"content": {
                  "type": "array", "items": {"$ref": "#/components/schemas/Logprob"}
                }}
              }
            }
          }
        }}
      }
    ]},
    "TextReply": {"allOf": [
      {"$ref": "#/components/schemas/Envelope"},
      {
        "type": "object", "required": ["choices"],
        "properties": {"choices": {
          "type": "array",
          "items": {
            "type": "object", "required": ["index", "text", "finish_reason", "logprobs"],
            "properties": {
              "index": {"type": "integer"}, "text": {"type": "string"},
              "finish_reason": {"$ref": "#/components/schemas/FinishReason"},
              "logprobs": {"type": ["object", "null"]}
            }
          }
        }}
      }
    ]},
    "NativeResult": {
      "type": "object",
      "properties": {
        "index": {"type": "integer"}, "content": {"type": "string"},
        "tokens": {"type": "array", "items": {"type": "integer"}}, "stop": {"type": "boolean"},
        "stop_type": {"enum": ["eos", "limit", "word"]}, "stopping_word": {"type": "string"},
        "truncated": {"type": "boolean"}, "tokens_predicted": {"type": "integer"},
        "tokens_evaluated": {"type": "integer"}, "tokens_cached": {"type": "integer"},
        "prompt": {"type": "string"}, "model": {"type": "string"}, "id_slot": {"type": "integer"},
        "has_new_line": {"type": "boolean"}, "generation_settings": {"type": "object"},
        "timings": {"$ref": "#/components/schemas/Timings"},
        "completion_probabilities": {"type": "array", "items": {"$ref": "#/components/schemas/Logprob"}}
      }
    },
    "Error": {
      "type": "object", "required": ["error"],
      "properties": {"error": {
        "type": "object", "required": ["code", "message", "type"],
        "properties": {
          "code": {"type": "integer"}, "message": {"type": "string"}, "type": {"type": "string"},
          "param": {"type": ["string", "null"], "description": "The field at fault."}
        }
      }}
    }
  }
}
})json";

}  // namespace

void get_openapi(Call& call) {
  call.reply(Json::verbatim(std::string(kDescription)));
}

}  // namespace fovea::server
