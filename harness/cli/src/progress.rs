//! The progress line. It is drawn only when standard error is a terminal.

use indicatif::{ProgressBar, ProgressStyle};
use pinproof_core::Progress;
use std::time::Duration;

#[derive(Clone)]
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        Self(ProgressBar::no_length())
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }

    fn set_total(&self, total: u64) {
        let template = if total == 0 {
            "{spinner} {elapsed:>3}  {msg}"
        } else {
            "{spinner} {elapsed:>3}  {msg}  {bar:30} {pos}/{len}"
        };
        self.0.set_style(ProgressStyle::with_template(template).expect("a valid template"));
        self.0.set_length(total);
    }
}

impl Progress for Bar {
    fn stage(&self, name: &str, total: u64) {
        self.set_total(total);
        self.0.set_position(0);
        self.0.set_message(name.to_owned());
        if !self.0.is_hidden() {
            self.0.enable_steady_tick(Duration::from_millis(120));
        }
    }

    fn reached(&self, done: u64, total: u64) {
        if self.0.length() != Some(total) {
            self.set_total(total);
        }
        self.0.set_position(done);
    }
}
