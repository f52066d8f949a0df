package io.github.clickhouselock.store.connect;

import com.clickhouse.client.api.ClientMisconfigurationException;
import com.clickhouse.client.api.ServerException;
import java.security.cert.CertificateException;
import java.util.List;
import java.util.stream.Collectors;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLPeerUnverifiedException;

/**
 * A failure that came before ClickHouse: in the driver's settings, in TLS, or from a proxy.
 *
 * @param mayHeal whether waiting can help, so that the application should start all the same
 */
public record ConnectionProblem(String advice, boolean mayHeal) {
    public static ConnectionProblem of(List<Throwable> causes) {
        String text = causes.stream().map(Throwable::toString).collect(Collectors.joining(" "));
        int status = causes.stream()
                .filter(ServerException.class::isInstance)
                .mapToInt(cause -> ((ServerException) cause).getTransportProtocolCode())
                .findFirst()
                .orElse(0);
        if (text.contains("is for clickhouse-client")) {
            return mistake("is the native port; use the HTTP port, which is usually 8123, or 8443 with https://");
        }
        if (text.contains("Unsupported or unrecognized SSL message")) {
            return mistake("does not speak TLS; use http:// for this port, or the TLS port, which is usually 8443");
        }
        if (text.contains("sent to HTTPS port") || text.contains("HTTP request to an HTTPS server")) {
            return mistake("speaks only TLS; use https://");
        }
        if (status == 401 || status == 403 || text.contains("Proxy authentication required")) {
            return mistake(
                    "is behind a proxy that refused the request; check the credentials and what the proxy allows");
        }
        if (text.contains("Failed to create SSL context")) {
            return mistake("cannot be used with these certificates; check that sslrootcert names a readable PEM file");
        }
        if (has(causes, ClientMisconfigurationException.class) || text.contains("Failed to create connection")) {
            return mistake("has a parameter that the JDBC driver does not take; correct or remove it");
        }
        if (has(causes, CertificateException.class) || has(causes, SSLPeerUnverifiedException.class)) {
            return outage("has a certificate that is not trusted, has expired or is for another host. For a private CA,"
                    + " add sslrootcert=/path/ca.pem to serverUrl");
        }
        if (has(causes, SSLException.class)) {
            return outage("failed in the TLS handshake; check that this is its TLS port, and its certificates");
        }
        return status == 0
                ? outage("could not be reached; check serverUrl and that it is running")
                : outage(
                        "could not be reached, and something else answered; check the path in serverUrl, and the proxy");
    }

    private static boolean has(List<Throwable> causes, Class<?> type) {
        return causes.stream().anyMatch(type::isInstance);
    }

    private static ConnectionProblem mistake(String advice) {
        return new ConnectionProblem(advice, false);
    }

    private static ConnectionProblem outage(String advice) {
        return new ConnectionProblem(advice, true);
    }
}
