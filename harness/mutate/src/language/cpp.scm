(lambda_expression) @closure
(if_statement condition: (condition_clause value: (expression) @condition))
(if_statement condition: (condition_clause !initializer value: (declaration) @declaration))
(while_statement condition: (condition_clause value: (expression) @loop))
(binary_expression operator: "and") @and
(binary_expression operator: "or") @or
(throw_statement) @exit
(catch_clause body: (_) @catch)
(if_statement "constexpr" condition: (_) @fixed)
(function_definition (type_qualifier ["constexpr" "consteval"])) @fixed
(declaration (type_qualifier "constexpr")) @fixed
(declaration (type_qualifier "constexpr") declarator: (init_declarator value: (number_literal) @constant))
[(static_assert_declaration) (template_argument_list) (template_parameter_list) (requires_clause) (noexcept) (decltype)] @skipped
