//! What the words of a name or a path say of the revision under it.

/// What a name of a revision ends with.
const REVISION: &str = "branch build commit hash head id number pin ref release rev revision sha sha1 tag ver \
    version";
/// These change nothing in what a name means.
const NEUTRAL: &str = "bundled const current default expected full get git github info json k lock manifest native \
    pinned pins short source src submodule upstream vendored";
/// A name with one of these records the past, or an experiment.
const FROZEN: &str = "after baseline before candidate control example fake frozen golden legacy max maximum min \
    minimum notes old prev previous reference since test";
/// After "llama cpp", these make it another project, which has revisions of its own.
const WRAPPERS: &str = "agent binaries dart go node py python rs sys";
/// Things that are pinned beside llama.cpp, and need not follow it.
const NEIGHBOURS: &str = "bridge dataset gguf hf model models wasm web webgpu weights";
const PRESENT: &str = "bundled bundles current currently default defaults pin pinned pins ships uses vendored \
    vendors";
const PAST: &str = "added before benchmarked bumped done earlier fixed formerly introduced measured newer older \
    previous previously recorded since tested until upgraded validated was were";

/// A text, cut at its punctuation and where its letters turn to upper case.
#[derive(Clone, Debug, Default)]
pub struct Words(Vec<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        let (mut spaced, mut previous) = (String::new(), ' ');
        for (letter, next) in text.chars().zip(text.chars().skip(1).chain([' '])) {
            if letter.is_uppercase() && (previous.is_lowercase() || next.is_lowercase()) {
                spaced.push(' ');
            }
            spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
            previous = letter;
        }
        // `LLaMA` and `LLama` are cut in the wrong places, and `llamacpp` not at all.
        let spaced = format!(" {spaced}")
            .replace(" l la ma", " llama")
            .replace(" l lama", " llama")
            .replace("llamacpp", "llama cpp");
        Self(spaced.split_whitespace().map(String::from).collect())
    }

    /// Whether it has any of some words, which spaces separate.
    pub fn has(&self, wanted: &str) -> bool {
        self.0.iter().any(|word| lists(wanted, word))
    }

    pub fn has_pair(&self, pair: [&str; 2]) -> bool {
        self.0.windows(2).any(|words| words == pair)
    }

    pub fn names_a_revision(&self) -> bool {
        self.ends_with(REVISION)
    }

    /// Whether it would do for a file or a name that holds any project's revision and nothing else.
    pub fn is_generic(&self) -> bool {
        self.0.iter().all(|word| is_filler(word))
    }

    pub fn names_llama_cpp(&self) -> bool {
        let is_wrapper =
            |place: Option<usize>| place.and_then(|place| self.0.get(place)).is_some_and(|word| lists(WRAPPERS, word));
        let places = self.0.windows(2).enumerate().filter(|(_, pair)| *pair == ["llama", "cpp"]);
        places.into_iter().any(|(place, _)| !is_wrapper(place.checked_sub(1)) && !is_wrapper(Some(place + 2)))
    }

    /// Whether it names llama.cpp and nothing else, as `LLAMA_VERSION` does and `LLAMA_MODEL_VERSION` does not.
    pub fn names_only_llama(&self) -> bool {
        let telling: Vec<&String> = self.0.iter().filter(|word| !is_filler(word)).collect();
        telling == ["llama"] || telling == ["llama", "cpp"]
    }

    pub fn is_frozen_name(&self) -> bool {
        self.has(FROZEN)
    }

    pub fn starts_with(&self, wanted: &str) -> bool {
        self.0.first().is_some_and(|word| lists(wanted, word))
    }

    pub fn ends_with(&self, wanted: &str) -> bool {
        self.0.last().is_some_and(|word| lists(wanted, word))
    }

    /// Whether it is one of these words and no more.
    pub fn is(&self, wanted: &str) -> bool {
        self.0.len() == 1 && self.has(wanted)
    }

    pub fn names_a_neighbour(&self) -> bool {
        self.has(NEIGHBOURS)
    }

    pub fn speaks_of_the_present(&self) -> bool {
        self.has(PRESENT)
    }

    pub fn speaks_of_the_past(&self) -> bool {
        self.has(PAST) || self.has_pair(["as", "of"]) || self.has_pair(["or", "later"])
    }
}

fn is_filler(word: &str) -> bool {
    lists(REVISION, word) || lists(NEUTRAL, word)
}

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}
