//! The named formats that are format strings. `${name:role}` is a variable that holds what nginx's `$role` does.

pub struct NamedFormat {
    pub name: &'static str,
    pub template: &'static str,
    /// The last variable that every line must have. A line may end after any later one, since new versions of a server
    /// add fields at the end.
    pub last_required: &'static str,
}

pub const NAMED_FORMATS: [NamedFormat; 4] = [
    // Apache's `vhost_combined`, with or without the port.
    NamedFormat {
        name: "vhost",
        template: concat!(
            "${vhost:#vhost} ${ip:remote_addr} ${ident:#word} ${user:remote_user} [${time:time_local}] ",
            r#""$request" $status ${bytes:bytes_sent} "${referer:http_referer}" "${agent:http_user_agent}""#,
        ),
        last_required: "status",
    },
    // The access log of an AWS Application Load Balancer.
    NamedFormat {
        name: "alb",
        template: concat!(
            "${type:#word} ${time:#time} $elb ${client_ip:remote_addr}:${client_port:#number} $target ",
            "${request_processing_time:#timer} ",
            "${target_processing_time:#timer} ${response_processing_time:#third_timer} ${elb_status_code:status} ",
            "${target_status_code:#number} ${received_bytes:#number} ${sent_bytes:bytes_sent} ",
            r#""${request:#proxy_request}" "${user_agent:http_user_agent}" $ssl_cipher $ssl_protocol $target_group_arn "#,
            r#""$trace_id" "$domain_name" "$chosen_cert_arn" $matched_rule_priority $request_creation_time "#,
            r#""$actions_executed" "$redirect_url" "$error_reason" "$target_list" "$target_status_code_list" "#,
            r#""$classification" "$classification_reason" ${conn_trace_id:#word}"#,
        ),
        last_required: "elb_status_code",
    },
    // The server access log of Amazon S3.
    NamedFormat {
        name: "s3",
        template: concat!(
            "${bucket_owner:#word} ${bucket:#word} [${time:time_local}] ${remote_ip:remote_addr} ${requester:remote_user} ",
            r#"$request_id $operation $key "$request" $status $error_code $bytes_sent ${object_size:#number} "#,
            r#"${total_time:request_time_ms} ${turn_around_time:#timer} "${referer:http_referer}" "#,
            r#""${user_agent:http_user_agent}" $version_id $host_id $signature_version $cipher_suite "#,
            "$authentication_type ${host_header:host} $tls_version $access_point_arn ${acl_required:#word}",
        ),
        last_required: "status",
    },
    // HAProxy's `option httplog`.
    NamedFormat {
        name: "haproxy",
        template: concat!(
            "${prefix:#prefix}${client_ip:remote_addr}:${client_port:#number} [${time:#time}] ",
            "${frontend:#word} ${backend:#word}/${server:#word} ",
            "${TR:#timer}/${Tw:#timer}/${Tc:#timer}/${Tr:#timer}/${Ta:request_time_ms} $status ${bytes_read:bytes_sent} ",
            "$request_cookie $response_cookie $termination_state ",
            "${actconn:#number}/${feconn:#number}/${beconn:#number}/${srv_conn:#number}/${retries:#number} ",
            r#"${srv_queue:#number}/${backend_queue:#number} ${captures:#captures}"$request""#,
        ),
        last_required: "status",
    },
];
