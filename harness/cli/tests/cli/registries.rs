//! Downloads, against a registry of our own on the loopback interface.

use crate::sources::tar_gz;
use crate::support::Workplace;
use sha2::{Digest, Sha256};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

/// Serves a Python index and a sparse cargo index that both promise `sha256`. Returns its address.
fn registry(sha256: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let config = format!(r#"{{"dl": "http://{address}/crates"}}"#);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().take(50) {
            let head: Vec<String> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            // The base64 of "user:secret".
            let is_known = head.iter().any(|line| line.ends_with("dXNlcjpzZWNyZXQ="));
            let body = match head[0].split(' ').nth(1).unwrap() {
                "/simple/my-llama/" if is_known => {
                    format!(r#"<a href="../../files/My_Llama-1.0.tar.gz#sha256={sha256}">x</a>"#).into_bytes()
                }
                "/files/My_Llama-1.0.tar.gz" if is_known => tar_gz("top"),
                "/index/config.json" => config.clone().into_bytes(),
                "/index/my/-l/my-llama" => {
                    format!(r#"{{"name": "my-llama", "vers": "1.0", "cksum": "{sha256}"}}"#).into_bytes()
                }
                "/crates/my-llama/1.0/download" => tar_gz("top"),
                _ => Vec::new(),
            };
            let status = if body.is_empty() { "404 Not Found" } else { "200 OK" };
            write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    address
}

fn configured_for(address: &str) -> Workplace {
    let mut place = Workplace::with_empty_cache();
    place.write("pip.conf", format!("[global]\nindex-url = http://user:secret@{address}/simple\n"));
    place.write(
        ".cargo/config.toml",
        format!("source.crates-io.replace-with = 'ours'\nsource.ours.registry = 'sparse+http://{address}/index/'\n"),
    );
    place.environment =
        ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"].map(|name| (name, String::new())).into();
    place
        .environment
        .extend([("PIP_CONFIG_FILE", place.path("pip.conf").display().to_string()), ("NO_PROXY", "127.0.0.1".into())]);
    place
}

#[test]
fn downloads_follow_the_users_pip_and_cargo_settings() {
    let place = configured_for(&registry(hex::encode(Sha256::digest(tar_gz("top")))));
    let evidence = place.evidence("audit --base pypi:My.Llama@1.0 --head crate:my-llama@1.0");
    assert_eq!(evidence.head.tree, evidence.base.unwrap().tree);
    for (source, cause) in [
        ("pypi:my-llama@2.0", "its newest is 1.0"),
        ("crate:my-llama@2.0", "its newest is 1.0"),
        ("pypi:nothing@1.0", "no source package named nothing"),
    ] {
        let run = place.run(&format!("check {source}"));
        assert!(run.code == 2 && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn a_download_with_another_hash_is_refused_and_not_kept() {
    let place = configured_for(&registry("0".repeat(64)));
    for source in ["pypi:my-llama@1.0", "crate:my-llama@1.0"] {
        let run = place.run(&format!("check {source}"));
        assert!(run.code == 2 && run.stderr.contains("but the registry says 0000"), "{}", run.stderr);
    }
    assert_eq!(place.cache.join("pinproof-v1/downloads").read_dir().unwrap().count(), 0);
}

#[test]
fn an_unreachable_registry_is_named_without_its_password() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().take(4).for_each(drop));
    let run = configured_for(&address).run("check pypi:my-llama@1.0 --json");
    assert!(
        run.code == 2 && run.stderr.contains(&format!("cannot fetch http://{address}/simple/my-llama/")),
        "{}",
        run.stderr
    );
    assert!(!(run.stdout + &run.stderr).contains("secret"));
}
