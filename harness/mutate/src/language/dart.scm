(function_declaration signature: (_ name: (_) @name)) @function
(getter_declaration signature: (_ name: (_) @name)) @function
(method_declaration signature: (_ (_ name: (identifier) @name))) @function
[(function_expression) (local_function_declaration)] @closure
(block) @block
(if_statement alternative: (_) @else)
(if_statement) @branch
(if_statement condition: (_) @condition . ")")
(if_element condition: (_) @condition . ")")
(conditional_expression . (_) @condition)
(while_statement condition: (parenthesized_expression (_) @loop))
(do_statement condition: (parenthesized_expression (_) @loop))
(for_statement condition: (_) @loop)
(logical_and_expression) @and
(logical_or_expression) @or
(relational_expression operator: (_) @boundary) @comparison
(equality_expression) @comparison
[(decimal_integer_literal) (hex_integer_literal) (decimal_floating_point_literal)] @number
(return_statement [(true) (false) (decimal_integer_literal)] @returned)
[(return_statement) (break_statement) (continue_statement) (rethrow_statement)] @exit
(expression_statement (throw_expression)) @exit
(assert_statement) @assertion
(expression_statement [(call_expression) (await_expression (call_expression))]) @statement
(call_expression function: (_) @callee arguments: (_) @arguments) @call
((cascade_section) @stage (#match? @stage "^\\.\\.[\\w.]+\\("))
(try_statement (catch_clause) . (block) @catch)
(try_statement type: (_) . (block) @catch)
(static_final_declaration value: [(decimal_integer_literal) (decimal_floating_point_literal)] @constant)
(annotation) @skipped
(library_name) @header
