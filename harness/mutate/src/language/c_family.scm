(function_definition declarator: (_) @name) @function
[(compound_statement) (else_clause) (case_statement)] @block
(else_clause) @else
(if_statement) @branch
(conditional_expression condition: (_) @condition)
(for_statement condition: (_) @loop)
(do_statement condition: (parenthesized_expression (_) @loop))
(binary_expression operator: "&&") @and
(binary_expression operator: "||") @or
(binary_expression operator: ["<" "<=" ">" ">="] @boundary) @comparison
(binary_expression operator: ["==" "!="]) @comparison
(number_literal) @number
(return_statement [(true) (false) (number_literal)] @returned)
[(return_statement) (break_statement) (continue_statement) (goto_statement)] @exit
(expression_statement (call_expression)) @statement
(call_expression function: (_) @callee arguments: (_) @arguments) @call
(preproc_def value: (_) @constant)
(init_declarator declarator: (identifier) @_name value: (number_literal) @constant (#match? @_name "^([A-Z][A-Z0-9_]+|k[A-Z]\\w*)$"))
(preproc_if condition: (_) @skipped)
(preproc_elif condition: (_) @skipped)
(array_declarator size: (_) @skipped)
[(enumerator) (sizeof_expression)] @skipped
