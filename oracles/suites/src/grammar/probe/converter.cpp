// Calls the schema converter, and asks what it knows of a schema, with whatever JSON type this tree's takes.
#include "json-schema-to-grammar.h"

#ifdef INCLUDE_NLOHMANN_JSON_FWD_HPP_
#include <nlohmann/json.hpp>
#endif

#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

namespace pinproof {
namespace {

template <typename Json>
Json argument_of(std::string (*)(const Json &, bool));

using schema_json = decltype(argument_of(json_schema_to_grammar));

// Said twice, so that a tree which lacks any part of the expression loses the function and still builds.
#define PINPROOF_RETURNS(...) \
    ->decltype(__VA_ARGS__) { \
        return __VA_ARGS__;   \
    }

// In the order of ANSWERS in types.rs.
const auto answers = [](const auto & node) PINPROOF_RETURNS(
    std::vector<uint8_t>{node.value_types().has(node.TYPE_NULL), node.value_types().has(node.TYPE_BOOLEAN),
                         node.value_types().has(node.TYPE_INTEGER), node.value_types().has(node.TYPE_NUMBER),
                         node.value_types().has(node.TYPE_STRING), node.value_types().has(node.TYPE_ARRAY),
                         node.value_types().has(node.TYPE_OBJECT), node.may_be_string()});

const auto ask = [](const auto & schema) PINPROOF_RETURNS(answers(*common_chat_schema_from_json(schema).root));

template <typename Ask>
std::vector<uint8_t> answers_if_any(Ask ask, const schema_json & schema) {
    if constexpr (std::is_invocable_v<Ask, const schema_json &>) {
        return ask(schema);
    }
    return {};
}

}  // namespace

std::string convert(const std::string & schema) {
    return json_schema_to_grammar(schema_json::parse(schema), /* force_gbnf = */ true);
}

bool tells_types() {
    return std::is_invocable_v<decltype(ask), const schema_json &>;
}

std::vector<uint8_t> types_of(const std::string & schema) {
    return answers_if_any(ask, schema_json::parse(schema));
}

}  // namespace pinproof
