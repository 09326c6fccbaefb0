#pragma once

// Clang 14 cannot parse qpdf's JSON.hh as C++20, because of a private vector of an incomplete type. Only qpdf
// itself uses that member, so Clang is shown a list. The build includes this before anything else.

#if defined(__clang__) && __clang_major__ < 15
#include <qpdf/Types.h>

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#define vector list
#include <qpdf/JSON.hh>
#undef vector
#endif
