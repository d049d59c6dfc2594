//! The prompts of a history's conversations, and the form of a completion's request and answer.

use super::case::{CONVERSATIONS, Prompt};
use super::seen::{Fields, Pick, Token};
use pinproof_llama::vocabulary;
use serde::Deserialize;
use serde_json::{Map, Value, json};

const OPENING_TOKENS: usize = 24;
/// What a cut leaves before it, and the least that a prompt keeps.
const KEPT_TOKENS: usize = 6;
/// Replies keep to this many tokens, so that they are whole UTF-8 and never end early.
const REPLY_TOKENS: usize = 12;
const LIKELIEST: usize = 5;

/// For the user's model to tokenize. It yields dozens of unlike tokens of plain letters in any vocabulary.
pub const WORDS: &str = "one two three four five six seven eight nine ten red green blue black white house river tree \
    stone bread water light night day time world hand word name book door road city ship king bird fish horse fire snow \
    A B C D E F G H I J K L M N O P Q R S T U V W X Y Z";

pub struct Conversations {
    for_replies: Vec<Token>,
    for_prompts: Vec<Token>,
    /// The last prompt of each, and the reply to it.
    last: [(Vec<Token>, Vec<Token>); CONVERSATIONS as usize],
}

impl Conversations {
    pub fn of_tiny_model() -> Self {
        let replies = vocabulary::Token::words().take(REPLY_TOKENS);
        let all = replies.chain((b'!'..=b'~').map(vocabulary::Token::byte)).map(vocabulary::Token::id);
        Self::of(all.collect()).expect("our vocabulary has enough tokens")
    }

    /// `None` if too few of the tokens are unlike.
    pub fn of(tokens: Vec<Token>) -> Option<Self> {
        let mut for_replies = Vec::new();
        for token in tokens {
            for_replies.extend((!for_replies.contains(&token)).then_some(token));
        }
        (for_replies.len() >= 2 * REPLY_TOKENS).then(|| Self {
            for_prompts: for_replies.split_off(REPLY_TOKENS),
            for_replies,
            last: Default::default(),
        })
    }

    /// Conversations start with unlike tokens, so that a cache serves only its own.
    pub fn next_prompt(&mut self, conversation: u8, how: Prompt) -> Vec<Token> {
        let conversation = usize::from(conversation % CONVERSATIONS);
        let (prompt, reply) = &mut self.last[conversation];
        let mut random = fastrand::Rng::with_seed(pinproof_core::digest(&(conversation, &prompt.len(), prompt.last())));
        let new = std::iter::repeat_with(|| self.for_prompts[random.usize(..self.for_prompts.len())]);
        let spare = |tokens: u8| prompt.len().saturating_sub(2 * KEPT_TOKENS).min(tokens.into());
        match how {
            _ if prompt.is_empty() => {
                prompt.extend([self.for_prompts[conversation]].into_iter().chain(new).take(OPENING_TOKENS))
            }
            Prompt::Continue(tokens) => prompt.extend(reply.iter().copied().chain(new.take(tokens.max(1).into()))),
            Prompt::Again => {}
            Prompt::Edit(tokens) => _ = prompt.splice(prompt.len() - spare(tokens).., new.take(tokens.into())),
            Prompt::Cut(tokens) => _ = prompt.drain(KEPT_TOKENS..KEPT_TOKENS + spare(tokens)),
        }
        reply.clear();
        prompt.clone()
    }

    pub fn hear(&mut self, conversation: u8, reply: Vec<Token>) {
        self.last[usize::from(conversation % CONVERSATIONS)].1 = reply;
    }

    /// A greedy completion that tells the model's own probabilities.
    pub fn request(&self, prompt: &[Token], length: usize, slot: Option<u8>, lora: Option<Value>) -> Value {
        let mut request = json!({
            "prompt": prompt,
            "n_predict": length,
            "id_slot": slot.map_or(-1, i32::from),
            "samplers": ["top_k"],
            "top_k": 1,
            "logit_bias": Vec::from_iter(self.for_replies.iter().map(|token| (token, 100))),
            "n_probs": LIKELIEST,
            "response_fields": ["id_slot", "timings", "completion_probabilities", "content", "stop_type", "tokens_cached", "tokens_evaluated", "tokens_predicted", "truncated"],
        });
        lora.into_iter().for_each(|lora| request["lora"] = lora);
        request
    }
}

/// The list names an adapter at scale 0 only if it would be empty, which means the defaults.
pub fn lora([first, second]: [i8; 2], is_reordered: bool) -> Value {
    let scales = if is_reordered { [second, first] } else { [first, second] };
    let named = scales.into_iter().enumerate().filter(|(_, halves)| *halves != 0 || scales == [0; 2]);
    named.map(|(id, halves)| json!({ "id": id, "scale": f32::from(halves) / 2.0 })).collect()
}

#[derive(Deserialize)]
pub struct Completion {
    pub id_slot: u8,
    timings: Timings,
    #[serde(default)]
    completion_probabilities: Vec<Generated>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Deserialize)]
struct Timings {
    /// Older servers tell only the other.
    cache_n: Option<u32>,
    prompt_n: u32,
}

#[derive(Deserialize)]
struct Generated {
    id: Token,
    logprob: f32,
    top_logprobs: Vec<Candidate>,
}

#[derive(Deserialize)]
struct Candidate {
    id: Token,
    logprob: f32,
}

impl Completion {
    pub fn cache_n(&self, prompt: &[Token]) -> u32 {
        self.timings.cache_n.unwrap_or((prompt.len() as u32).saturating_sub(self.timings.prompt_n))
    }

    pub fn fields(&self) -> Fields {
        let evaluated = ("prompt_n".to_owned(), self.timings.prompt_n.to_string());
        self.others.iter().map(|(name, value)| (name.clone(), value.to_string())).chain([evaluated]).collect()
    }

    pub fn reply(&self) -> Vec<Pick> {
        let pick = |Generated { id, logprob, top_logprobs }: &Generated| Pick {
            token: *id,
            logprob: *logprob,
            top: top_logprobs.iter().map(|candidate| (candidate.id, candidate.logprob)).collect(),
        };
        self.completion_probabilities.iter().map(pick).collect()
    }
}
