package io.github.clickhouselock.cli;

import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationTargetException;
import java.util.List;
import java.util.function.BiConsumer;

/** Takes over the signals that would end this process, and sends signals to another. */
final class Signals {
    private static final List<String> PASSED_ON = List.of("TERM", "INT", "HUP", "USR1");

    private Signals() {}

    /** The handler gets each signal's name and number. */
    static void passTo(BiConsumer<String, Integer> handler) {
        for (String name : PASSED_ON) {
            try {
                handle(name, handler);
            } catch (InvocationTargetException unknownHere) {
                // Not every system has every signal.
            } catch (ReflectiveOperationException e) {
                throw new LinkageError("This Java lacks the module jdk.unsupported", e);
            }
        }
    }

    // The JDK's only way to catch a signal. Naming it in code draws a compiler warning that cannot be suppressed.
    private static void handle(String name, BiConsumer<String, Integer> handler) throws ReflectiveOperationException {
        Class<?> signalType = Class.forName("sun.misc.Signal");
        Class<?> handlerType = Class.forName("sun.misc.SignalHandler");
        Object signal = signalType.getConstructor(String.class).newInstance(name);
        int number = (Integer) signalType.getMethod("getNumber").invoke(signal);
        Runnable action = () -> handler.accept(name, number);
        MethodHandle run = MethodHandles.lookup().bind(action, "run", MethodType.methodType(void.class));
        signalType
                .getMethod("handle", signalType, handlerType)
                .invoke(
                        null,
                        signal,
                        MethodHandleProxies.asInterfaceInstance(
                                handlerType, MethodHandles.dropArguments(run, 0, signalType)));
    }

    // Java itself can send only TERM and KILL. The shell's kill is built in, also where no such program is installed.
    static void send(String name, ProcessHandle process) {
        try {
            new ProcessBuilder("/bin/sh", "-c", "kill -s " + name + " " + process.pid()).start();
        } catch (IOException noShell) {
            process.destroy();
        }
    }
}
