//! One running llama-server on loopback. Dropping it stops it.

use super::case::Settings;
use super::seen::Failure;
use pinproof_process::{Group, Limits, confined, ending_with_this_thread};
use pinproof_scratch::build::Executable;
use serde::de::DeserializeOwned;
use serde_json::Value;
use socket2::{Domain, Socket, Type};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

pub const PAGES: &str = "pages";
pub const ADAPTERS: [&str; 2] = ["A.gguf", "B.gguf"];
/// More than any generated history needs, so that no context is shifted.
const SLOT_TOKENS: u32 = 512;
/// Starting may take this many times as long as an answer.
const START_FACTOR: u32 = 2;
const POLL: Duration = Duration::from_millis(3);
/// A dying server closes its connections before it can be waited for.
const LAST_BREATH: Duration = Duration::from_millis(500);

pub enum Trouble {
    /// With the HTTP status.
    Refused(u16),
    Failed(Failure),
    Ours(io::Error),
}

pub type Answer<T> = Result<T, Trouble>;

impl From<io::Error> for Trouble {
    fn from(cause: io::Error) -> Self {
        Self::Ours(cause)
    }
}

pub struct Launch<'a> {
    pub executable: &'a Executable,
    /// It holds the adapters and the pages, which the server knows by relative paths that are the same in every run.
    pub folder: &'a Path,
    pub model: &'a Path,
    pub settings: Settings,
    /// Whether B is loaded before A.
    pub is_reordered: bool,
    pub log: &'a File,
    /// For each answer.
    pub limit: Duration,
}

pub struct Server {
    group: Group,
    address: SocketAddr,
    key: String,
    agent: ureq::Agent,
    _reservation: Socket,
}

/// A port that no other program is given, yet that the server can bind: this socket never listens.
fn reserve_port() -> io::Result<(Socket, SocketAddr)> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.set_reuse_port(true)?;
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())?;
    let address = socket.local_addr()?.as_socket().expect("it is an internet socket");
    Ok((socket, address))
}

impl Launch<'_> {
    /// ggml lists the executable's folder once for each backend, and the cache's has thousands of files. An installed
    /// server stays beside its libraries.
    fn program(&self) -> io::Result<PathBuf> {
        let Executable { path, service, .. } = self.executable;
        if service.as_ref().is_some_and(|service| service.prebuilt.is_some()) {
            return Ok(path.clone());
        }
        let link = self.folder.join("llama-server");
        if !link.exists() {
            std::fs::hard_link(path, &link)?;
        }
        Ok(link)
    }

    /// Options that only some releases have go by the environment, where an unknown one is no error.
    fn command(&self, address: SocketAddr, key: &str) -> io::Result<Command> {
        let (Self { executable, settings, .. }, program) = (self, self.program()?);
        let mut words = executable.runner.iter().map(OsStr::new).chain([program.as_os_str()]);
        let mut command = confined(words.next().expect("it ends with the server"), Limits { cpu_seconds: None });
        let (slots, batch) = (u32::from(settings.slots.max(1)), if settings.small_batches { 8 } else { 64 });
        let options = format!(
            "--host {} --port {} --slot-save-path {PAGES}/ --slots --parallel {slots} --ctx-size {} --batch-size {} \
             --ubatch-size {batch} --threads 1 --no-warmup --chat-template chatml",
            address.ip(),
            address.port(),
            slots * SLOT_TOKENS,
            4 * batch,
        );
        command.args(words).arg("--model").arg(self.model).args(options.split(' '));
        let adapters = if self.is_reordered { [ADAPTERS[1], ADAPTERS[0]] } else { ADAPTERS };
        command.args(adapters.iter().filter(|_| settings.adapters).flat_map(|name| ["--lora", name]));
        let switch = |is_on: bool, value: &'static str| if is_on { value } else { "0" };
        let variables = [
            ("CACHE_RAM", switch(settings.ram_cache, "64")),
            ("KV_UNIFIED", switch(settings.kv_unified, "1")),
            // Some releases refuse a number here.
            ("FLASH_ATTN", if settings.flash_attn { "on" } else { "off" }),
            ("SWA_FULL", switch(settings.swa_full, "1")),
            ("CACHE_REUSE", switch(settings.cache_reuse, "4")),
            ("DEVICE", "none"),
            ("FIT", "off"),
            ("JINJA", "0"),
            ("THREADS_HTTP", "3"),
            ("OFFLINE", "1"),
        ];
        command.envs(executable.environment.iter().cloned());
        command.envs(variables.map(|(name, value)| (format!("LLAMA_ARG_{name}"), value)));
        // The key keeps the machine's other users out, and would show among the arguments.
        command.env("LLAMA_API_KEY", key).env("HOME", self.folder).current_dir(self.folder);
        command.stdin(Stdio::null()).stdout(self.log.try_clone()?).stderr(self.log.try_clone()?);
        Ok(command)
    }

    pub fn start(&self) -> Answer<Server> {
        let ((reservation, address), key) = (reserve_port()?, format!("{:032x}", fastrand::u128(..)));
        let group =
            Group::spawn(ending_with_this_thread(&mut self.command(address, &key)?)).map_err(io::Error::other)?;
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).timeout_global(Some(self.limit));
        // The server gives each open connection one of its few threads.
        let agent = config.max_idle_connections(0).build().into();
        let (mut server, started) = (Server { group, address, key, agent, _reservation: reservation }, Instant::now());
        while server.agent.get(format!("http://{address}/health")).call().is_err() {
            if server.group.has_ended()? {
                return Err(died(server.group.stop()?));
            }
            if started.elapsed() > START_FACTOR * self.limit {
                return Err(Trouble::Failed(Failure::Hung));
            }
            std::thread::sleep(POLL.max(started.elapsed() / 50));
        }
        Ok(server)
    }
}

/// An exchange with the server, before anyone has looked whether it still lives.
pub type Exchange<T> = Result<T, ureq::Error>;

impl Server {
    /// Without a body, it is a GET.
    fn open(&self, path: &str, body: Option<&Value>) -> Exchange<ureq::Body> {
        let (url, bearer) = (format!("http://{}{path}", self.address), format!("Bearer {}", self.key));
        let response = match body {
            Some(body) => {
                let request = self.agent.post(url).header("Authorization", bearer);
                request.content_type("application/json").send(body.to_string())
            }
            None => self.agent.get(url).header("Authorization", bearer).call(),
        };
        Ok(response?.into_body())
    }

    pub fn exchange(&self, path: &str, body: Option<&Value>) -> Exchange<Vec<u8>> {
        self.open(path, body)?.read_to_vec()
    }

    /// Hangs up after the event of a stream that has its first token, and returns that.
    pub fn first_token(&self, path: &str, body: &Value) -> Exchange<Vec<u8>> {
        const LONGEST: u64 = 1 << 20;
        for line in BufReader::new(self.open(path, Some(body))?.into_reader().take(LONGEST)).split(b'\n') {
            let has_token =
                |event: &&[u8]| serde_json::from_slice::<Value>(event).is_ok_and(|event| event["tokens"][0].is_u64());
            if let Some(event) = line?.strip_prefix(b"data: ").filter(has_token) {
                return Ok(event.into());
            }
        }
        Ok(Vec::new())
    }

    pub fn read<T: DeserializeOwned>(&mut self, exchange: Exchange<Vec<u8>>) -> Answer<T> {
        let garbled = |cause: String| Trouble::Failed(Failure::Garbled(cause));
        match exchange {
            Ok(body) => serde_json::from_slice(&body).map_err(|cause| garbled(cause.to_string())),
            Err(ureq::Error::StatusCode(status)) => Err(Trouble::Refused(status)),
            Err(ureq::Error::Timeout(_)) if !self.group.has_ended()? => Err(Trouble::Failed(Failure::Hung)),
            Err(cause) => match self.group.stop_after(LAST_BREATH)? {
                status if status.signal() == Some(libc::SIGKILL) => Err(garbled(cause.to_string())),
                status => Err(died(status)),
            },
        }
    }

    pub fn stop(&mut self) -> io::Result<()> {
        self.group.stop().map(drop)
    }

    pub fn ask<T: DeserializeOwned>(&mut self, path: &str, body: Option<&Value>) -> Answer<T> {
        self.read(self.exchange(path, body))
    }
}

/// In the words of the other suites' probes.
fn died(status: ExitStatus) -> Trouble {
    Trouble::Failed(Failure::Died(match (status.signal(), status.code()) {
        (Some(libc::SIGKILL | libc::SIGTERM | libc::SIGINT), _) => {
            return io::Error::other("the server was killed from outside").into();
        }
        (Some(libc::SIGSEGV | libc::SIGBUS), _) => "segfault".into(),
        (Some(libc::SIGABRT), _) => "abort".into(),
        (Some(signal), _) => format!("signal {signal}"),
        (None, code) => format!("exit {}", code.unwrap_or_default()),
    }))
}
