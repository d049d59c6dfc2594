//! Answers pinproof's cases. It is built as an example of each side's package, so it can use the library.

use serde_json::{json, Value};

/// Call your code here, and return what should be compared.
fn answer(input: &Value) -> Value {
    json!(input)
}

fn main() {
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        match std::panic::catch_unwind(|| answer(&request["input"])) {
            Ok(output) => println!("{}", json!({ "id": request["id"], "output": output })),
            Err(_) => println!("{}", json!({ "id": request["id"], "error": "panic" })),
        }
    }
}
