package io.github.clickhouselock.support;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.URI;
import java.util.Locale;
import java.util.Set;
import javax.net.ssl.SSLSocketFactory;

/** One HTTP request, read whole so that it can be sent on at any time and any number of times. */
final class HttpCall {
    private static final Set<String> PER_HOP =
            Set.of("host", "connection", "content-length", "transfer-encoding", "expect");

    private final String head;
    private final byte[] body;

    private HttpCall(String head, byte[] body) {
        this.head = head;
        this.body = body;
    }

    static HttpCall read(InputStream in) throws IOException {
        var head = new StringBuilder(line(in)).append("\r\n");
        int length = 0;
        boolean chunked = false;
        for (String header = line(in); !header.isEmpty(); header = line(in)) {
            int colon = header.indexOf(':');
            String name = header.substring(0, colon).toLowerCase(Locale.ROOT);
            chunked |= name.equals("transfer-encoding");
            if (name.equals("content-length")) {
                length = Integer.parseInt(header.substring(colon + 1).strip());
            }
            if (!PER_HOP.contains(name)) {
                head.append(header).append("\r\n");
            }
        }
        return new HttpCall(head.toString(), chunked ? chunks(in) : exactly(in, length));
    }

    String sql() {
        return new String(body, UTF_8);
    }

    HttpCall withSql(String sql) {
        return sql.equals(sql()) ? this : new HttpCall(head, sql.getBytes(UTF_8));
    }

    /** Returns the raw reply. Each call has its own connection, so none is stale after the server restarts. */
    byte[] sendTo(URI server) throws IOException {
        try (Socket socket = connect(server)) {
            socket.setTcpNoDelay(true);
            socket.setSoTimeout(60_000);
            var request = new ByteArrayOutputStream();
            request.writeBytes((head + "Host: " + server.getAuthority() + "\r\nConnection: close\r\nContent-Length: "
                            + body.length + "\r\n\r\n")
                    .getBytes(ISO_8859_1));
            request.writeBytes(body);
            request.writeTo(socket.getOutputStream());
            String reply = new String(socket.getInputStream().readAllBytes(), ISO_8859_1);
            return keptAlive(reply).getBytes(ISO_8859_1);
        }
    }

    private static String keptAlive(String reply) throws EOFException {
        int end = reply.indexOf("\r\n\r\n");
        boolean sized =
                end > 0 && reply.substring(0, end).toLowerCase(Locale.ROOT).contains("\r\ncontent-length:");
        if (!sized && !reply.endsWith("\r\n0\r\n\r\n")) {
            throw new EOFException("The server's reply broke off");
        }
        return reply.replaceFirst("(?i)\r\nConnection: close", "\r\nConnection: keep-alive");
    }

    private static Socket connect(URI server) throws IOException {
        return server.getScheme().equals("https")
                ? SSLSocketFactory.getDefault().createSocket(server.getHost(), server.getPort())
                : new Socket(server.getHost(), server.getPort());
    }

    private static byte[] chunks(InputStream in) throws IOException {
        var body = new ByteArrayOutputStream();
        int size;
        do {
            size = Integer.parseInt(line(in), 16);
            body.writeBytes(exactly(in, size));
            line(in);
        } while (size > 0);
        return body.toByteArray();
    }

    private static byte[] exactly(InputStream in, int length) throws IOException {
        byte[] bytes = in.readNBytes(length);
        if (bytes.length < length) {
            throw new EOFException();
        }
        return bytes;
    }

    private static String line(InputStream in) throws IOException {
        var line = new StringBuilder();
        for (int next = in.read(); next != '\n'; next = in.read()) {
            if (next < 0) {
                throw new EOFException();
            }
            line.append((char) next);
        }
        return line.toString().stripTrailing();
    }
}
