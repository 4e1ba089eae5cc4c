//! What is known of a format's variables, by nginx's names for them. A name with `#` is a role that nginx lacks.

use crate::format::cell::FieldType;
use crate::format::log::names::{
    AGENT, BYTES, DURATION, HOST, IP, METHOD, PATH, REFERER, STATUS, TIME, USER,
};

/// What a variable holds, which tells where its value ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VariableKind {
    /// Anything, up to the text that follows the variable in the format.
    Text,
    /// Text that usually has blanks, so that a blank cannot end it.
    Prose,
    /// Text that never has a blank.
    Word,
    /// Words with `, ` or ` : ` between them, as in `$upstream_addr`.
    List,
    /// A list of addresses, which may have colons.
    Address,
    Number,
    /// A number, for which a dash means 0.
    Size,
    /// A number, for which -1 means no value.
    Timer,
    /// A time of at least this many bytes, within which blanks may lie.
    Time(usize),
    Request,
    /// Whatever comes before the word that precedes a bracketed time, such as the header of syslog.
    Prefix,
    /// HAProxy's captured headers, each list in braces and followed by a space.
    Captures,
}

/// The part of a variable's value that a field is.
#[derive(Clone, Copy, PartialEq)]
pub enum ValuePart {
    Whole,
    /// The first address, without a port.
    Client,
    Method,
    Target,
    /// The text before a port.
    HostName,
    /// The host in the target of a request.
    TargetHost,
    /// The last of `count` timers in a row. A timer without a point has `places` decimal places.
    Timers {
        count: usize,
        places: u8,
    },
}

const KINDS: [(VariableKind, &str); 12] = [
    (VariableKind::Prose, "http_user_agent http_cookie"),
    (
        VariableKind::Word,
        "args connection_status gzip_ratio handler host hostname http_host https is_args log_id pipe query_string \
        remote_ident remote_port request_completion request_id request_method request_uri scheme server_name \
        server_port server_protocol ssl_cipher ssl_protocol ssl_server_name upstream_cache_status #vhost #word",
    ),
    (
        VariableKind::List,
        "upstream_addr upstream_bytes_received upstream_bytes_sent upstream_connect_time \
        upstream_header_time upstream_response_length upstream_response_time upstream_status",
    ),
    (
        VariableKind::Address,
        "http_x_forwarded_for proxy_add_x_forwarded_for realip_remote_addr remote_addr \
        remote_host server_addr",
    ),
    (
        VariableKind::Number,
        "connection connection_requests msec original_status pid request_length request_time status #number",
    ),
    (VariableKind::Size, "body_bytes_sent bytes_sent"),
    (VariableKind::Timer, "request_time_ms request_time_us #timer #third_timer"),
    (VariableKind::Time("03/Mar/2026:14:05:01 +0100".len()), "time_local"),
    (VariableKind::Time("2026-03-03T14:05:01".len()), "time_iso8601 #time"),
    (VariableKind::Request, "request #proxy_request"),
    (VariableKind::Prefix, "#prefix"),
    (VariableKind::Captures, "#captures"),
];

/// For each common name, the variables that it may be taken from, the best first.
pub const ALIASES: [(usize, &str, ValuePart); 17] = [
    (IP, "remote_addr remote_host realip_remote_addr http_x_forwarded_for", ValuePart::Client),
    (USER, "remote_user", ValuePart::Whole),
    (TIME, "time_iso8601 time_local #time time_custom msec", ValuePart::Whole),
    (METHOD, "request_method", ValuePart::Whole),
    (METHOD, "request #proxy_request", ValuePart::Method),
    (PATH, "request #proxy_request", ValuePart::Target),
    (PATH, "request_uri uri", ValuePart::Whole),
    (STATUS, "status original_status", ValuePart::Whole),
    (BYTES, "body_bytes_sent bytes_sent", ValuePart::Whole),
    (REFERER, "http_referer", ValuePart::Whole),
    (AGENT, "http_user_agent", ValuePart::Whole),
    (HOST, "host http_host server_name #vhost", ValuePart::HostName),
    (HOST, "#proxy_request", ValuePart::TargetHost),
    (DURATION, "request_time_us", ValuePart::Timers { count: 1, places: 6 }),
    (DURATION, "request_time_ms", ValuePart::Timers { count: 1, places: 3 }),
    (DURATION, "request_time", ValuePart::Whole),
    (DURATION, "#third_timer", ValuePart::Timers { count: 3, places: 0 }),
];

impl VariableKind {
    pub fn of(role: &str) -> Self {
        let known = KINDS.iter().find(|(_, roles)| roles.split(' ').any(|known| known == role));
        known.map_or(Self::Text, |(kind, _)| *kind)
    }

    pub fn field_type(self) -> FieldType {
        match self {
            Self::Number | Self::Timer => FieldType::Number,
            Self::Size => FieldType::Size,
            _ => FieldType::Text,
        }
    }
}
