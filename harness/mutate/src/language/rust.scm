(function_item name: (_) @name) @function
(closure_expression) @closure
[(block) (else_clause)] @block
(else_clause) @else
(expression_statement (if_expression) @branch)
(else_clause (if_expression) @branch)
(if_expression condition: (_expression) @condition)
(if_expression condition: (let_condition)) @binding
(match_pattern condition: (_expression) @condition)
(while_expression condition: (_expression) @loop)
(binary_expression operator: "&&") @and
(let_chain) @and
(let_condition) @opaque
(binary_expression operator: "||") @or
(binary_expression operator: ["<" "<=" ">" ">="] @boundary) @comparison
(binary_expression operator: ["==" "!="]) @comparison
[(integer_literal) (float_literal)] @number
(return_expression [(boolean_literal) (integer_literal)] @returned)
(expression_statement [(return_expression) (break_expression) (continue_expression)]) @exit
(block [(return_expression) (break_expression) (continue_expression)] @exit)
(block (expression_statement (match_expression body: (_ (match_arm value: [(return_expression) (break_expression) (continue_expression)] @arm_exit)))) . (_))
(expression_statement [(call_expression) (macro_invocation) (try_expression) (await_expression)] ";") @statement
((block (macro_invocation macro: (_) @_name) @statement) (#any-of? @_name "panic" "bail" "unreachable"))
(call_expression function: (_) @callee arguments: (_) @arguments) @call
(macro_invocation macro: (_) @callee (token_tree) @arguments) @call
(const_item value: [(integer_literal) (float_literal)] @constant)
[(const_item) (static_item) (const_block)] @fixed
(function_item (function_modifiers "const")) @fixed
(field_expression field: (integer_literal) @skipped)
(array_expression length: (_) @skipped)
(let_condition pattern: (_) @skipped)
[(attribute_item) (macro_definition) (token_tree) (type_arguments) (array_type) (range_pattern) (enum_item)] @skipped
((attribute_item) @_test . [(attribute_item) (line_comment)]* . [(function_item) (mod_item) (impl_item)] @skipped
  (#match? @_test "^#\\[(cfg\\((all\\()?test\\b|(\\w+::)*(test|bench)\\b)"))
