(function_definition name: (_) @name) @function
[(compound_statement) (else_clause) (elif_clause) (do_group) (program) (subshell)] @block
[(if_statement) (list) (case_item)] @branch
(if_statement condition: (_) @condition)
(elif_clause . (_) @condition)
(while_statement condition: (_) @loop)
(list) @sequence
(list "&&") @and
(list "||") @or
((binary_expression operator: _ @_operator) @and (#any-of? @_operator "&&" "-a"))
((binary_expression operator: _ @_operator) @or (#any-of? @_operator "||" "-o"))
((binary_expression operator: _ @_operator) @comparison (#match? @_operator "^(-(lt|le|gt|ge|eq|ne)|[<>]=?|[=!]=)$"))
((binary_expression operator: (test_operator) @boundary) (#any-of? @boundary "-lt" "-le" "-gt" "-ge"))
(compound_statement "((" (binary_expression operator: ["<" "<=" ">" ">="] @boundary))
((command name: (_) @_name argument: (word) @boundary) (#eq? @_name "test") (#any-of? @boundary "-lt" "-le" "-gt" "-ge"))
[(test_command) (command) (compound_statement "((")] @host
(number) @number
((command name: (_) @_name argument: (number) @returned) (#any-of? @_name "exit" "return"))
(test_command) @assertion
(command name: (_) @callee) @call @statement
((pipeline (_) (command name: (_) @_name) @stage) (#any-of? @_name "sort" "uniq"))
(pipeline (command) @opaque)
(command_substitution [(command) (pipeline)] @opaque)
(pipeline) @pipeline
((command name: (_) @_name) @assertion (#eq? @_name ":") (#match? @assertion "\\$\\{\\w+:?\\?"))
((list "||" . (command) @catch) (#any-of? @catch "true" ":"))
(variable_assignment name: (_) @_name value: (number) @constant (#match? @_name "^(MAX|MIN)_|_(MAX|MIN|LIMIT)$"))
(file_redirect) @skipped
