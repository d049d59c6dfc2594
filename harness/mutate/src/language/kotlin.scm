(function_declaration name: (_) @name) @function
(lambda_literal) @closure
(block) @block
(if_expression "else" . (_) @else)
(if_expression) @branch
(if_expression condition: (_) @condition)
((when_expression (when_entry condition: (_) @condition)) @_when (#match? @_when "^when\\s*\\{"))
(while_statement condition: (_) @loop)
(do_while_statement condition: (_) @loop)
(binary_expression operator: "&&") @and
(binary_expression operator: "||") @or
(binary_expression operator: ["<" "<=" ">" ">="] @boundary) @comparison
(binary_expression operator: ["==" "!=" "===" "!=="]) @comparison
[(number_literal) (float_literal)] @number
(return_expression (number_literal) @returned)
((return_expression (identifier) @returned) (#any-of? @returned "true" "false"))
[(return_expression) (throw_expression)] @exit
((identifier) @exit (#any-of? @exit "break" "continue"))
(block (call_expression) @statement)
(if_expression (call_expression) @statement)
(call_expression . (_) @callee (value_arguments) @arguments) @call
(catch_block (block) @catch)
(property_declaration (modifiers (property_modifier "const")) [(number_literal) (float_literal)] @constant)
(annotation) @skipped
