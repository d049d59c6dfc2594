//! What is wrong with one side, and the findings that two sides' problems make.

use super::NAME;
use pinproof_core::{Difference, new_finding};
use pinproof_reports::{Class, Finding, Observation, Place, Signature};
use serde_json::json;

const SOUND: &str = "sound";

#[derive(Clone, Default)]
pub struct Problem {
    pub check: &'static str,
    pub site: String,
    /// The kind of outcome, which names no revision.
    pub kind: &'static str,
    pub title: String,
    pub summary: String,
    pub detail: String,
    /// What base has there, if it has no such problem.
    pub before: Option<String>,
    pub places: Vec<Place>,
    pub inputs: Vec<String>,
    /// It keeps a place from being checked, so it is not enough that base has it too.
    pub blinds: bool,
}

impl Problem {
    pub fn new(check: &'static str, site: &str, kind: &'static str, title: String, summary: String) -> Self {
        Self { check, site: site.into(), kind, title, summary, ..Self::default() }
    }

    /// A line of 0 stands for a whole file, or for a submodule.
    pub fn at<'a>(mut self, places: impl IntoIterator<Item = &'a Place>) -> Self {
        for place in places {
            self.inputs.extend((!self.inputs.contains(&place.file)).then(|| place.file.clone()));
            self.places.extend((place.line > 0).then(|| place.clone()));
        }
        self
    }

    pub fn in_file(self, path: &str) -> Self {
        self.at([&whole(path)])
    }

    fn is_at(&self, other: &Self) -> bool {
        (self.check, &self.site) == (other.check, &other.site)
    }

    fn outcome(&self) -> (&str, Observation) {
        (self.kind, Observation::new(&self.summary, &self.detail))
    }

    /// A finding of something that only head has.
    pub fn into_finding(self, class: Class) -> Finding {
        let before = Observation::new(self.before.as_deref().unwrap_or(SOUND), "");
        self.finding(class, [(SOUND, before), self.outcome()])
    }

    fn finding(&self, class: Class, [(base_kind, base), (head_kind, head)]: [(&str, Observation); 2]) -> Finding {
        let signature = Signature::new(self.check, &self.site, base_kind, head_kind);
        let case = json!({ "check": self.check, "site": self.site });
        let finding = new_finding(NAME, self.title.clone(), Difference::new(signature, class, case, [base, head]));
        Finding { places: self.places.clone(), inputs: self.inputs.clone(), ..finding }
    }
}

pub fn whole(path: &str) -> Place {
    Place { file: path.into(), line: 0, text: String::new() }
}

pub fn compare([base, head]: [&[Problem]; 2], has_moved: bool) -> Vec<Finding> {
    let in_head = head.iter().map(|problem| match base.iter().find(|earlier| earlier.is_at(problem)) {
        None => problem.clone().into_finding(Class::Regressed),
        Some(earlier) => {
            let is_as_before = !has_moved && earlier.outcome() == problem.outcome();
            let class = if is_as_before { Class::Preexisting } else { Class::Changed };
            problem.finding(class, [earlier.outcome(), problem.outcome()])
        }
    });
    let gone = base.iter().filter(|earlier| !head.iter().any(|problem| problem.is_at(earlier)));
    let fixed = gone.map(|earlier| {
        let without_lines = Problem { places: Vec::new(), ..earlier.clone() };
        without_lines.finding(Class::Fixed, [earlier.outcome(), (SOUND, Observation::new(SOUND, ""))])
    });
    in_head.chain(fixed).collect()
}
