(function_definition name: (_) @name) @function
(lambda) @closure
[(block) (else_clause) (elif_clause)] @block
(else_clause) @else
(if_statement) @branch
(if_statement condition: (_) @condition)
(elif_clause condition: (_) @condition)
(conditional_expression . (_) . (_) @condition)
(if_clause (_) @condition)
(while_statement condition: (_) @loop)
(boolean_operator operator: "and") @and
(boolean_operator operator: "or") @or
(comparison_operator) @comparison
(comparison_operator ["<" "<=" ">" ">="] @boundary)
[(integer) (float)] @number
(return_statement [(true) (false) (integer)] @returned)
[(return_statement) (break_statement) (continue_statement) (raise_statement)] @exit
(assert_statement) @assertion
(expression_statement [(call) (await (call))]) @statement
(call function: (_) @callee arguments: (_) @arguments) @call
(except_clause (block) @catch)
(assignment left: (identifier) @_name right: [(integer) (float)] @constant (#match? @_name "^_?[A-Z][A-Z0-9_]+$"))
((if_statement condition: (_) @skipped) (#match? @skipped "^__name__|TYPE_CHECKING"))
(decorator) @skipped
