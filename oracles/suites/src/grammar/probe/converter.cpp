// Calls the schema converter with whatever JSON type this tree's takes.
#include "json-schema-to-grammar.h"

#ifdef INCLUDE_NLOHMANN_JSON_FWD_HPP_
#include <nlohmann/json.hpp>
#endif

#include <string>

namespace pinproof {
namespace {

template <typename Json>
std::string call(std::string (*converter)(const Json &, bool), const std::string & schema) {
    return converter(Json::parse(schema), /* force_gbnf = */ true);
}

}  // namespace

std::string convert(const std::string & schema) {
    return call(json_schema_to_grammar, schema);
}

}  // namespace pinproof
