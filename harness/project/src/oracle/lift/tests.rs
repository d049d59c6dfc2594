use super::*;

fn lifted(source: &str, text: &str, name: &str) -> Result<Part, String> {
    let read = |path: &str| match path {
        "lib/src/ranks.dart" => Some("const ranks = [1];".into()),
        "lib/src/native.dart" => Some("void open() {}".into()),
        _ => None,
    };
    lift(text, &Request { source, to: "lib/oracle.dart", names: &[name.into()], leave: &["log".into()], read: &read })
}

/// Lines that end in `//-` or `#-` must go, and all others stay.
fn assert_lifts(source: &str, marked: &str, name: &str) {
    let plain = |line: &str| format!("{}\n", line.trim_end_matches(" //-").trim_end_matches(" #-"));
    let expected: String = marked.lines().filter(|line| !line.ends_with('-')).map(plain).collect();
    assert_eq!(lifted(source, &marked.lines().map(plain).collect::<String>(), name).unwrap().text, expected);
}

#[test]
fn dart() {
    let marked = "import 'dart:io';
import 'package:app/src/ranks.dart';
import 'native.dart'; //-
class Pair { Pair(this.a); int a; String toString() => ''; }
class Service {
  Service() { open(); } //-
  /// Unused. //-
  @override //-
  void start() => open(); //-
  static const _prefix = 'lib';
  void log(String text) {} //-
  String? _folder;
  String get _stem => '$_prefix${_folder}}';
  String _name() { log(''); return _stem + '${Pair(ranks[0])}'; }
}
";
    assert_lifts("lib/src/service.dart", marked, "_name");
    let part = lifted("lib/src/service.dart", "import 'ranks.dart';\nint g() => 0;\nf() => ranks;\n", "f").unwrap();
    assert_eq!((&*part.text, &*part.lines), ("import 'src/ranks.dart';\nf() => ranks;\n", "1, 3"));
}

#[test]
fn python() {
    let marked = "import os
import native #-
TABLE = {}
TABLE['a'] = 1
try:
    import fast as json
except ImportError:
    import json
if os.name == 'nt':
    SEP = ';'
def rule(function):
    TABLE[function.__name__] = function
@rule
def registered(): pass
def unused(): return TABLE #-
HANDLE = native.open() #-
class Service:
    def __init__(self): #-
        self.handle = HANDLE #-
    @staticmethod
    def _rank(name):
        return TABLE[name]
    def _name(self):
        return json.dumps(SEP + self._rank('a'))
Service().run() #-
";
    assert_lifts("service.py", marked, "_name");
}

#[test]
fn rust() {
    let marked = "use native::Handle; //-
use std::fmt::Write;
const PREFIX: &str = \"lib\";
struct Service {
    #[allow(unused)] //-
    handle: Handle, //-
    folder: String,
}
impl Service {
    fn name(&self) -> String { PREFIX.to_owned() + &self.folder }
    fn start(&self) { self.handle.open() } //-
}
impl Drop for Service { fn drop(&mut self) {} } //-
";
    assert_lifts("service.rs", marked, "name");
}

#[test]
fn cpp() {
    let marked = "#include <string>
namespace app {
static int unused() { return 0; } //-
class Service {
    Service(); //-
    void * handle; //-
public:
    std::string folder;
    std::string name() const;
};
std::string Service::name() const { return folder; }
void Service::start() {} //-
}
";
    assert_lifts("service.cpp", marked, "name");
}

#[test]
fn what_is_left_shows_a_change_of_indentation_and_a_value_that_a_constructor_sets_is_told() {
    let left = |indent| {
        lifted("a.py", &format!("def f(): pass\ndef g():\n  for a in b:\n    c\n{indent}return\n"), "f").unwrap().left
    };
    assert_ne!(left("  "), left("    "));
    assert_eq!(lifted("a.dart", "class A { int n = 3; A() { n = 5; } f() => n; }", "f").unwrap().unset, ["n"]);
}

#[test]
fn a_wrong_name_gets_a_suggestion() {
    assert!(lifted("a.py", "def _name(): pass\n", "_nmae").err().unwrap().ends_with("did you mean `_name`?"));
}
