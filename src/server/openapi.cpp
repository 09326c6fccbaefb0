#include "server/common/endpoints.h"

namespace fovea::server {

void get_openapi(Call& call) {
  call.reply(Json::verbatim(
#include "openapi.json.inc"
      ));
}

}  // namespace fovea::server
