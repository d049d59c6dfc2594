use serde_json::{json, Value};

fn main() {
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let input = &request["input"];
        let slug = slugs::slug(input["text"].as_str().unwrap(), input["limit"].as_u64().unwrap() as usize);
        println!("{}", json!({ "id": request["id"], "output": slug }));
    }
}
