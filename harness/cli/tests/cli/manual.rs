//! The conventions of a command line.

use crate::support::Workplace;

#[test]
fn each_shell_gets_completions_with_the_options() {
    let place = Workplace::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(place.run(&format!("completions {shell}")).stdout.contains("expect-fixed"), "{shell}");
    }
    place.write("script", place.run("completions bash").stdout);
    let offered = place.shell("bash -c '. ./script; COMP_WORDS=(pinproof ver) COMP_CWORD=1; _pinproof pinproof ver pinproof; echo $COMPREPLY'");
    assert_eq!(offered, "verify\n");
}

#[test]
fn off_a_terminal_there_is_no_progress_and_no_colour() {
    let place = Workplace::with_empty_cache();
    crate::sources::write_tree(&place, "tree");
    for arguments in ["audit --base tree --head tree", "--help"] {
        let run = place.run(arguments);
        assert!(run.code == 0 && run.stderr.is_empty() && !run.stdout.contains('\x1b'), "{arguments}");
    }
}
