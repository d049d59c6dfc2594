//! Giving old code the seam that a probe needs. The edits change a list of files in the cache, and never a checkout.

mod lift;
mod outline;

use crate::config::{Edit, Oracle, Pattern, Script, nearest};
use crate::{Result, decode};
use pinproof_scratch::{Cache, ContentId, Entry, Kind, Manifest};
use regex::Regex;

pub struct Applied {
    pub description: String,
    pub diff: String,
}

/// A file that only a part was taken from.
pub struct Lifted {
    pub source: String,
    pub to: String,
    /// Of the code that was taken, and of the code that was left.
    pub kept: ContentId,
    pub left: ContentId,
    /// Lifted members that a constructor, which is left behind, may set.
    pub unset: Vec<String>,
}

pub struct Edited {
    pub files: Manifest,
    pub applied: Vec<Applied>,
    pub lifted: Vec<Lifted>,
    /// For each of the suite's oracles, whether this side has the seam and so goes without its edits.
    pub has_seam: Vec<bool>,
}

struct Editor<'a> {
    script: &'a Script,
    cache: &'a Cache,
    edited: Edited,
}

/// `side` names the tree in messages.
pub fn apply(script: &Script, files: &Manifest, side: &str, cache: &Cache) -> Result<Edited> {
    let edited = Edited { files: files.clone(), applied: Vec::new(), lifted: Vec::new(), has_seam: Vec::new() };
    let mut editor = Editor { script, cache, edited };
    editor.edited.has_seam =
        script.definition.oracle.iter().map(|oracle| editor.has_seam(oracle)).collect::<Result<_>>()?;
    for (oracle, has_seam) in script.definition.oracle.iter().zip(editor.edited.has_seam.clone()) {
        for edit in oracle.edits.iter().filter(|_| !has_seam) {
            editor
                .apply(edit.get_ref())?
                .map_err(|flaw| script.mistake_at(edit.span(), format!("on {side}, {flaw}")))?;
        }
    }
    Ok(editor.edited)
}

/// Why an edit does not fit a side.
type Fit<T> = std::result::Result<T, String>;

impl Editor<'_> {
    fn read(&self, path: &str) -> Result<Option<String>> {
        let entry = self.edited.files.0.get(path).filter(|entry| entry.kind == Kind::File);
        entry.map(|entry| Ok(decode(&self.cache.read(entry.id)?).replace("\r\n", "\n"))).transpose()
    }

    /// Each file that matches, with its text.
    fn matching(&self, pattern: &Pattern) -> Result<Vec<(String, String)>> {
        let paths = self.edited.files.paths().filter(|path| pattern.matches(path));
        paths.filter_map(|path| self.read(path).map(|text| Some((path.to_owned(), text?))).transpose()).collect()
    }

    fn has_seam(&self, oracle: &Oracle) -> Result<bool> {
        let files = oracle.unless_exists.as_ref().map(|pattern| self.matching(pattern)).transpose()?;
        Ok(files.into_iter().flatten().any(|(_, text)| text.contains(oracle.containing.as_deref().unwrap_or(""))))
    }

    fn write(&mut self, path: &str, text: &str, description: String) -> Result<()> {
        let before = self.read(path)?.unwrap_or_default();
        let diff = similar::TextDiff::from_lines(&*before, text)
            .unified_diff()
            .missing_newline_hint(false)
            .header(path, path)
            .to_string();
        self.edited.applied.push(Applied { description, diff });
        self.edited.files.0.insert(path.into(), Entry { kind: Kind::File, id: self.cache.store(text.as_bytes())? });
        Ok(())
    }

    fn no_file(&self, pattern: &Pattern) -> String {
        let name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
        let names: Vec<String> = self.edited.files.paths().map(name).collect();
        let meant = nearest(&name(pattern.text()), names.iter().map(String::as_str));
        let path = meant.and_then(|meant| self.edited.files.paths().find(|path| name(path) == meant));
        let advice = path
            .map_or("use `unless_exists` if this side needs no edit".into(), |path| format!("did you mean `{path}`?"));
        format!("no file matches `{}`; {advice}", pattern.text())
    }

    fn apply(&mut self, edit: &Edit) -> Result<Fit<()>> {
        match edit {
            Edit::Add { file, text } => self.add(file, text, format!("add {}", &**file)),
            Edit::Copy { file, from } => {
                self.add(file, &self.script.read_text(from, self.cache)?, format!("add {}", &**file))
            }
            Edit::Append { files, text } => {
                self.change(files, "append to", |own| Some(format!("{}\n{text}", own.trim_end_matches('\n'))))
            }
            Edit::Replace { files, pattern, with } => {
                if let Some(flaw) = unknown_group(pattern, with) {
                    return Ok(Err(flaw));
                }
                let replace = |own: &str| pattern.is_match(own).then(|| pattern.replace_all(own, with).into_owned());
                self.change(files, &format!("replace `{pattern}` in"), replace)
            }
            Edit::Lift { file, names, leave, to } => self.lift(file, names, leave, to),
        }
    }

    /// An added file must not hide the side's own, or the oracle would not be its code.
    fn add(&mut self, path: &str, text: &str, description: String) -> Result<Fit<()>> {
        if self.edited.files.has(path) {
            return Ok(Err(format!("`{path}` exists already; choose another path, or add unless_exists = \"{path}\"")));
        }
        self.write(path, text, description).map(Ok)
    }

    fn change(&mut self, files: &Pattern, verb: &str, change: impl Fn(&str) -> Option<String>) -> Result<Fit<()>> {
        let (found, before) = (self.matching(files)?, self.edited.applied.len());
        for (path, text) in &found {
            change(text).map(|changed| self.write(path, &changed, format!("{verb} {path}"))).transpose()?;
        }
        Ok(match (found.is_empty(), self.edited.applied.len() > before) {
            (true, _) => Err(self.no_file(files)),
            (false, false) => Err(format!(
                "nothing matches the edit \"{verb} {}\"; correct it, or use `unless_exists` if this side needs no edit",
                files.text()
            )),
            (false, true) => Ok(()),
        })
    }

    fn lift(&mut self, file: &Pattern, names: &[String], leave: &[String], to: &str) -> Result<Fit<()>> {
        let (source, text) = match <[_; 1]>::try_from(self.matching(file)?) {
            Ok([only]) => only,
            Err(found) if found.is_empty() => return Ok(Err(self.no_file(file))),
            Err(found) => {
                return Ok(Err(format!("`{}` matches {} files; name the one to lift from", file.text(), found.len())));
            }
        };
        let request = lift::Request { source: &source, to, names, leave, read: &|path| self.read(path).ok().flatten() };
        let part = match lift::lift(&text, &request) {
            Ok(part) => part,
            Err(flaw) => return Ok(Err(flaw)),
        };
        let description = format!("lift lines {} of {source} to {to}", part.lines);
        let (kept, left) = (ContentId::of(part.kept.as_bytes()), ContentId::of(part.left.as_bytes()));
        self.edited.lifted.push(Lifted { source: source.clone(), to: to.into(), kept, left, unset: part.unset });
        if to == source {
            self.write(to, &part.text, description).map(Ok)
        } else {
            self.add(to, &part.text, description)
        }
    }
}

/// A `$name` that the pattern lacks would silently become nothing.
fn unknown_group(pattern: &Regex, with: &str) -> Option<String> {
    let reference = Regex::new(r"\$\$|\$\{(\w+)\}|\$(\w+)").expect("a valid pattern");
    let mut names = reference.captures_iter(with).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()));
    let is_known = |name: &str| {
        name.parse().is_ok_and(|number: usize| number < pattern.captures_len())
            || pattern.capture_names().any(|own| own == Some(name))
    };
    let name = names.find(|name| !is_known(name))?;
    Some(format!(
        "`with` names the group `{name}`, which `replace` lacks; write ${{1}} before a letter, and $$ for a dollar"
    ))
}
