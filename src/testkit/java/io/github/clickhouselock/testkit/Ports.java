package io.github.clickhouselock.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;

/** Free ports on loopback. */
final class Ports {
    // Below the range of outgoing connections, one of which could take the port between a kill and a restart.
    private static final int FIRST = 30_000;
    private static final int COUNT = 32_768 - FIRST;
    /** They are dealt in turn, because a cluster chooses all its ports before any is bound. */
    private static final AtomicInteger NEXT =
            new AtomicInteger(ThreadLocalRandom.current().nextInt(COUNT));

    private Ports() {}

    static int free() {
        for (int tries = 1; ; tries++) {
            int port = FIRST + NEXT.incrementAndGet() % COUNT;
            try (var socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
                return socket.getLocalPort();
            } catch (IOException e) {
                if (!(e instanceof BindException) || tries == 100) {
                    throw new UncheckedIOException("Cannot find a free port", e);
                }
            }
        }
    }
}
