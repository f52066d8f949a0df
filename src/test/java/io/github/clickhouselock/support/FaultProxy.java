package io.github.clickhouselock.support;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.awaitility.Awaitility.await;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.awaitility.core.ConditionTimeoutException;

/**
 * An unreliable network between the driver and a real ClickHouse, on loopback.
 *
 * <p>A method that returns a {@link Gate} affects only the next statement that matches. The other faults stand until
 * {@link #heal()}. Predicates and {@link #statements()} see the SQL as the client sent it.
 */
public final class FaultProxy implements AutoCloseable {
    public enum Fault {
        NONE,
        DROP_REQUEST,
        DROP_REPLY,
        DELAY_REQUEST,
        DELAY_REPLY,
        DUPLICATE,
        /** Reports success without running the statement. */
        SWALLOW
    }

    private enum Link {
        UP,
        CUT,
        SILENT,
        STALLED
    }

    /** What becomes of one request. Throwing closes the client's connection. */
    private interface Handling {
        void apply(HttpCall call, OutputStream client, Gate gate) throws IOException;
    }

    private record Rule(Predicate<String> matches, Handling handling, Gate gate, AssertionError unmet) {}

    private static final long DELAY_MILLIS = 300;
    private static final long ECHO_MILLIS = 100;
    private static final byte[] EMPTY_OK = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n".getBytes(US_ASCII);

    private final ServerSocket listener;
    private final Set<Socket> clients = ConcurrentHashMap.newKeySet();
    private final Queue<String> statements = new ConcurrentLinkedQueue<>();
    private final Queue<Rule> rules = new ConcurrentLinkedQueue<>();
    private final Queue<Gate> gates = new ConcurrentLinkedQueue<>();
    private final AtomicInteger forwarded = new AtomicInteger();
    private volatile List<URI> targets;
    private volatile Predicate<String> overloaded = url -> false;
    private volatile Duration distance = Duration.ZERO;
    private volatile boolean recording = true;
    private volatile CompletableFuture<Void> resumed = new CompletableFuture<>();
    private volatile Link link = Link.UP;
    private volatile UnaryOperator<String> rewrite = UnaryOperator.identity();
    private volatile Function<String, Fault> chaos = sql -> Fault.NONE;

    public FaultProxy(String targetUrl) {
        targets = List.of(URI.create(targetUrl));
        try {
            listener = new ServerSocket(0, 512, InetAddress.getLoopbackAddress());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        inBackground(this::accept);
    }

    public String url() {
        return "http://127.0.0.1:" + listener.getLocalPort();
    }

    public void target(String url) {
        balance(List.of(url));
    }

    /** Sends each request to the next of these servers. */
    public void balance(List<String> urls) {
        targets = urls.stream().map(URI::create).toList();
    }

    /** Servers that this accepts answer every statement with "too many queries". It is asked once for each statement. */
    public void overload(Predicate<String> serverUrl) {
        overloaded = serverUrl;
    }

    /** Every statement received, forwarded or not, in order of arrival. */
    public List<String> statements() {
        return List.copyOf(statements);
    }

    public void clearStatements() {
        statements.clear();
    }

    /** Adds this much to each statement's round trip, half in each direction. It lasts through {@link #heal()}. */
    public void distance(Duration roundTrip) {
        distance = roundTrip;
    }

    public void recording(boolean on) {
        recording = on;
    }

    /** Holds the statement before ClickHouse sees it. Once opened it is forwarded, even if its client has gone. */
    public Gate holdRequest(Predicate<String> matches) {
        return once(matches, (call, client, gate) -> {
            gate.arrive(call.sql());
            gate.pass();
            // One that is still held when its test ends would meet the dropping of its database.
            if (!listener.isClosed()) {
                client.write(execute(call, gate));
            }
        });
    }

    /** Runs the statement and holds its reply. */
    public Gate holdReply(Predicate<String> matches) {
        return once(matches, (call, client, gate) -> {
            byte[] reply = execute(call, gate);
            gate.pass();
            client.write(reply);
        });
    }

    /** Closes the connection without running the statement. */
    public Gate dropRequest(Predicate<String> matches) {
        return once(matches, (call, client, gate) -> {
            gate.arrive(call.sql());
            gate.finish();
            client.close();
        });
    }

    /** Runs the statement, then closes the connection without a reply. */
    public Gate dropReply(Predicate<String> matches) {
        return once(matches, (call, client, gate) -> {
            execute(call, gate);
            client.close();
        });
    }

    /** Reports success without running the statement. */
    public Gate swallow(Predicate<String> matches) {
        return once(matches, (call, client, gate) -> {
            gate.arrive(call.sql());
            gate.finish();
            client.write(EMPTY_OK);
        });
    }

    /** Runs the statement twice before replying. */
    public Gate duplicate(Predicate<String> matches) {
        return once(matches, (call, client, gate) -> {
            forward(call);
            client.write(execute(call, gate));
        });
    }

    /** Closes the connection of every request at once. */
    public void cut() {
        link = Link.CUT;
    }

    /** Neither forwards nor answers requests. Those already hanging stay unanswered after {@link #heal()}. */
    public void silence() {
        link = Link.SILENT;
    }

    /** Later requests wait until {@link #heal()}, and are then forwarded, as if their process were paused. */
    public void stall() {
        resumed = new CompletableFuture<>();
        link = Link.STALLED;
    }

    public void rewrite(UnaryOperator<String> change) {
        rewrite = change;
    }

    /** Chooses a fault for each statement that no one-shot rule takes. Called from many threads. */
    public void chaos(Function<String, Fault> choice) {
        chaos = choice;
    }

    /** Ends {@link #cut()}, {@link #stall()}, {@link #silence()} and {@link #chaos}. A rewrite and unused one-shot rules stay. */
    public void heal() {
        link = Link.UP;
        resumed.complete(null);
        chaos = sql -> Fault.NONE;
    }

    /** A gate that meets nothing leaves its test proving less than it says. A statement may still be on its way. */
    public void requireGatesMet() {
        try {
            await().atMost(Duration.ofSeconds(5))
                    .pollDelay(Duration.ZERO)
                    .pollInSameThread()
                    .until(rules::isEmpty);
        } catch (ConditionTimeoutException e) {
            Rule first = rules.remove();
            rules.clear();
            throw first.unmet();
        }
    }

    @Override
    public void close() {
        try {
            listener.close();
            resumed.complete(null);
            gates.forEach(Gate::open);
            closeConnections();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        requireGatesMet();
    }

    /** As a proxy does when it is reloaded. */
    public void closeConnections() throws IOException {
        for (Socket client : clients) {
            client.close();
        }
    }

    private Gate once(Predicate<String> matches, Handling handling) {
        var gate = new Gate(() -> rules.removeIf(rule -> rule.matches().equals(matches)));
        gates.add(gate);
        rules.add(new Rule(matches, handling, gate, new AssertionError("This gate met no statement")));
        return gate;
    }

    private void accept() {
        try {
            while (true) {
                Socket client = listener.accept();
                clients.add(client);
                inBackground(() -> serve(client));
            }
        } catch (IOException closed) {
            // close() ends the loop this way.
        }
    }

    private void serve(Socket client) {
        try (client) {
            client.setTcpNoDelay(true);
            InputStream in = new BufferedInputStream(client.getInputStream());
            while (!client.isClosed() && !listener.isClosed()) {
                HttpCall call = HttpCall.read(in);
                if (recording) {
                    statements.add(call.sql());
                }
                switch (link) {
                    case UP -> handle(call, client.getOutputStream());
                    case STALLED -> {
                        resumed.join();
                        handle(call, client.getOutputStream());
                    }
                    case CUT -> client.close();
                    case SILENT -> in.transferTo(OutputStream.nullOutputStream());
                }
            }
        } catch (IOException gone) {
            // The client or the server went away; either way the client sees a closed connection.
        } finally {
            clients.remove(client);
        }
    }

    private void handle(HttpCall call, OutputStream client) throws IOException {
        for (Rule rule : List.copyOf(rules)) {
            if (rule.matches().test(call.sql()) && rules.remove(rule)) {
                try {
                    rule.handling().apply(call, client, rule.gate());
                } catch (IOException e) {
                    rule.gate().fail(e);
                    throw e;
                }
                return;
            }
        }
        inflict(chaos.apply(call.sql()), call, client);
    }

    private void inflict(Fault fault, HttpCall call, OutputStream client) throws IOException {
        switch (fault) {
            case NONE -> client.write(forward(call));
            case DROP_REQUEST -> client.close();
            case SWALLOW -> client.write(EMPTY_OK);
            case DROP_REPLY -> {
                forward(call);
                client.close();
            }
            case DELAY_REQUEST -> {
                pause(DELAY_MILLIS);
                client.write(forward(call));
            }
            case DELAY_REPLY -> {
                byte[] reply = forward(call);
                pause(DELAY_MILLIS);
                client.write(reply);
            }
            case DUPLICATE -> {
                client.write(forward(call));
                inBackground(() -> echo(call));
            }
        }
    }

    private void echo(HttpCall call) {
        pause(ECHO_MILLIS);
        try {
            forward(call);
        } catch (IOException gone) {
            // Nobody waits for the copy, and the server may have stopped since.
        }
    }

    private byte[] execute(HttpCall call, Gate gate) throws IOException {
        byte[] reply = forward(call);
        gate.arrive(call.sql());
        gate.finish();
        return reply;
    }

    private byte[] forward(HttpCall call) throws IOException {
        String sql = rewrite.apply(call.sql());
        List<URI> servers = targets;
        URI target = servers.get(Math.floorMod(forwarded.getAndIncrement(), servers.size()));
        if (overloaded.test(target.toString())) {
            sql = "SELECT throwIf(1, 'Too many simultaneous queries', toInt16(202))"
                    + " SETTINGS allow_custom_error_code_in_throwif = 1";
        }
        long eachWay = distance.toNanos() / 2;
        LockSupport.parkNanos(eachWay);
        byte[] reply = call.withSql(sql).sendTo(target);
        LockSupport.parkNanos(eachWay);
        return reply;
    }

    private static void pause(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static void inBackground(Runnable task) {
        var thread = new Thread(task, "fault-proxy");
        thread.setDaemon(true);
        thread.start();
    }
}
