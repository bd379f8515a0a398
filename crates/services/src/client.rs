//! HTTP for every service: a time-out, a bound on pages, and rate limits obeyed by all of a bridge's threads.

use std::{
    sync::{
        LazyLock, Mutex, PoisonError,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use amr_base::words::gist;
use jiff::Timestamp;
use serde_json::Value;
use ureq::{
    Agent,
    http::{HeaderMap, Request},
    tls::{Certificate, RootCerts, TlsConfig},
};

use crate::{
    json::LenientJson,
    service::{Fault, MIB},
    signatures::header,
};

pub const NETWORK_TIMEOUT: Duration = Duration::from_secs(25);
pub const USER_AGENT: &str = concat!("amr/", env!("CARGO_PKG_VERSION"));
const MAX_RESPONSE_BYTES: u64 = 64 * MIB as u64;
const MAX_REDIRECTS: usize = 3;
const MAX_PAGES: usize = 100;
const MIN_RATE_PAUSE: Duration = Duration::from_millis(250);
const DEFAULT_RATE_PAUSE: Duration = Duration::from_secs(60);
const MAX_RATE_PAUSE: Duration = Duration::from_secs(3600);

static AGENT: LazyLock<Agent> = LazyLock::new(|| {
    // This fails only if the provider is installed already.
    let _ = std::sync::Arc::unwrap_or_clone(amr_base::tls::provider()).install_default();
    // The system's roots come first, since a company's own GitHub may have a private certificate.
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    let roots =
        if roots.is_empty() { RootCerts::WebPki } else { RootCerts::new_with_certs(&roots) };
    let tls = TlsConfig::builder().root_certs(roots).build();
    let config = Agent::config_builder().tls_config(tls).timeout_global(Some(NETWORK_TIMEOUT));
    config.max_redirects(0).http_status_as_error(false).build().new_agent()
});

pub struct Client {
    service: &'static str,
    headers: Vec<(&'static str, String)>,
    /// The start of the addresses to which a redirect is followed. They are sent the token.
    redirects_within: Option<String>,
    limited_until: Mutex<Option<Instant>>,
    /// How many requests in a row the rate limit has refused.
    refusals: AtomicU32,
}

pub struct Response {
    service: &'static str,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// Counts the pages of one list, so that a list with no end cannot hold a bridge for ever.
#[derive(Default)]
pub struct Pages(usize);

impl Pages {
    /// Call this before each request for a page.
    pub fn count(&mut self) -> Result<(), Fault> {
        self.0 += 1;
        if self.0 > MAX_PAGES {
            return Err(Fault::Temporary(format!("a list has over {MAX_PAGES} pages")));
        }
        Ok(())
    }
}

impl Client {
    pub fn new(service: &'static str, headers: Vec<(&'static str, String)>) -> Self {
        Self {
            service,
            headers,
            redirects_within: None,
            limited_until: Mutex::new(None),
            refusals: AtomicU32::new(0),
        }
    }

    pub fn following_redirects_within(self, api_url: &str) -> Self {
        Self { redirects_within: Some(format!("{api_url}/")), ..self }
    }

    pub fn get(&self, url: &str) -> Result<Value, Fault> {
        self.send(url, &[], None)?.json()
    }

    pub fn post(&self, url: &str, body: &Value) -> Result<Response, Fault> {
        self.send(url, &[], Some(&body.to_string()))?.success()
    }

    /// Sends a POST if there is a body, or else a GET. Any status but a rate limit is returned as `Ok`.
    pub fn send(
        &self,
        url: &str,
        extra_headers: &[(&str, &str)],
        body: Option<&str>,
    ) -> Result<Response, Fault> {
        let mut response = self.send_once(url, extra_headers, body)?;
        for _ in 0..MAX_REDIRECTS {
            let location = header(&response.headers, "location");
            let is_allowed =
                self.redirects_within.as_ref().is_some_and(|it| location.starts_with(it));
            if !is_allowed || ![301, 302, 307, 308].contains(&response.status) {
                break;
            }
            response = self.send_once(location, extra_headers, body)?;
        }
        Ok(response)
    }

    fn send_once(
        &self,
        url: &str,
        extra_headers: &[(&str, &str)],
        body: Option<&str>,
    ) -> Result<Response, Fault> {
        let service = self.service;
        let limited_until = || self.limited_until.lock().unwrap_or_else(PoisonError::into_inner);
        let limited = |pause| {
            Fault::RateLimited(pause, format!("{service} is limiting the rate of requests"))
        };
        let left = limited_until().and_then(|until| until.checked_duration_since(Instant::now()));
        if let Some(left) = left {
            return Err(limited(left));
        }
        let mut request = Request::builder().uri(url);
        let own = self.headers.iter().map(|(name, value)| (*name, value.as_str()));
        for (name, value) in own.chain(extra_headers.iter().copied()) {
            request = request.header(name, value);
        }
        let invalid =
            |_| Fault::Permanent(format!("the address or the token of {service} cannot be sent"));
        let response = match body {
            Some(body) => {
                if !extra_headers.iter().any(|(name, _)| *name == "Content-Type") {
                    request = request.header("Content-Type", "application/json");
                }
                AGENT.run(request.method("POST").body(body).map_err(invalid)?)
            }
            None => AGENT.run(request.body(()).map_err(invalid)?),
        };
        let unreachable = |error| Fault::Temporary(format!("{service} cannot be reached: {error}"));
        let (head, mut body) = response.map_err(unreachable)?.into_parts();
        let body =
            body.with_config().limit(MAX_RESPONSE_BYTES).read_to_vec().map_err(unreachable)?;
        let response =
            Response { service, status: head.status.as_u16(), headers: head.headers, body };
        let is_refused = response.is_rate_limit();
        // A pause that has proved too short is doubled, whatever the service or a wrong clock says.
        let in_a_row = if is_refused { self.refusals.load(Relaxed) } else { 0 };
        self.refusals.store(in_a_row.saturating_add(is_refused.into()), Relaxed);
        let least = (MIN_RATE_PAUSE * (1 << in_a_row.min(14))).min(MAX_RATE_PAUSE);
        let default_pause = is_refused.then_some(DEFAULT_RATE_PAUSE);
        if let Some(asked) = response.requested_pause().or(default_pause) {
            let pause = asked.max(least);
            *limited_until() = Some(Instant::now() + pause);
            if is_refused {
                return Err(limited(pause));
            }
        }
        Ok(response)
    }
}

impl Response {
    /// The body, or null if it is not JSON.
    pub fn lenient_json(&self) -> Value {
        amr_base::text::parse_json(&self.body).unwrap_or_default()
    }

    /// GitHub also reports a rate limit with a 403.
    fn is_rate_limit(&self) -> bool {
        let says_so =
            || self.lenient_json()["message"].text().to_lowercase().contains("rate limit");
        self.status == 429 || self.status == 403 && (self.requested_pause().is_some() || says_so())
    }

    /// The pause that the service asks for. The last request within its limit gets this answer too.
    fn requested_pause(&self) -> Option<Duration> {
        let number = |name: &str| header(&self.headers, name).parse::<f64>().ok();
        let retry_after = match self.status {
            429 => self.lenient_json()["retry_after"].as_f64().or(number("retry-after")),
            400.. => number("retry-after"),
            _ => None,
        };
        let seconds = match retry_after {
            Some(seconds) => seconds,
            None if number("x-ratelimit-remaining") != Some(0.0) => return None,
            None => number("x-ratelimit-reset-after").or_else(|| {
                Some(number("x-ratelimit-reset")? - Timestamp::now().as_second() as f64)
            })?,
        };
        let pause = Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(MAX_RATE_PAUSE);
        Some(pause.min(MAX_RATE_PAUSE))
    }

    pub fn success(self) -> Result<Self, Fault> {
        let message = || gist(&self.lenient_json().first_text(&["/message", "/error"]), 160);
        let clause = || {
            format!("{} answered {} {}", self.service, self.status, message()).trim_end().to_owned()
        };
        match self.status {
            200..300 => Ok(self),
            408 | 409 | 425 | 500.. => Err(Fault::Temporary(clause())),
            _ => Err(Fault::Permanent(clause())),
        }
    }

    pub fn json(self) -> Result<Value, Fault> {
        let Self { service, body, .. } = self.success()?;
        amr_base::text::parse_json(&body)
            .map_err(|_| Fault::Temporary(format!("{service} answered with no JSON")))
    }
}
