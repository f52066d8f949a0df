package io.github.clickhouselock.cli;

import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Takes over the signals that would end this process, and sends signals to another. */
final class Signals {
    // Every signal that ends a process by default, and that the JVM does not need for itself.
    private static final List<String> PASSED_ON = List.of(
            "TERM", "INT", "HUP", "USR1", "USR2", "ALRM", "VTALRM", "PROF", "XCPU", "IO", "PWR", "SYS", "TRAP", "ABRT",
            "STKFLT");

    /** The JVM keeps it, and answers it with a thread dump. */
    static final Signal QUIT = new Signal("QUIT", 3);

    private Signals() {}

    /** Returns the signals that now go to the handler. */
    static List<Signal> passTo(Consumer<Signal> handler) {
        List<Signal> taken = new ArrayList<>();
        for (String name : PASSED_ON) {
            try {
                taken.add(handle(name, handler));
            } catch (InvocationTargetException unknownHere) {
                // Not every system has every signal.
            } catch (ReflectiveOperationException e) {
                throw new LinkageError("This Java lacks the module jdk.unsupported", e);
            }
        }
        return taken;
    }

    // The JDK's only way to catch a signal. Naming it in code draws a compiler warning that cannot be suppressed.
    private static Signal handle(String name, Consumer<Signal> handler) throws ReflectiveOperationException {
        Class<?> signalType = Class.forName("sun.misc.Signal");
        Class<?> handlerType = Class.forName("sun.misc.SignalHandler");
        Object signal = signalType.getConstructor(String.class).newInstance(name);
        Signal taken =
                new Signal(name, (Integer) signalType.getMethod("getNumber").invoke(signal));
        Runnable action = () -> handler.accept(taken);
        MethodHandle run = MethodHandles.lookup().bind(action, "run", MethodType.methodType(void.class));
        signalType
                .getMethod("handle", signalType, handlerType)
                .invoke(
                        null,
                        signal,
                        MethodHandleProxies.asInterfaceInstance(
                                handlerType, MethodHandles.dropArguments(run, 0, signalType)));
        return taken;
    }

    // Java itself can send only TERM and KILL. The shell's kill is built in, also where no such program is installed.
    static void send(Signal signal, ProcessHandle process) {
        try {
            new ProcessBuilder("/bin/sh", "-c", "kill -" + signal.number() + " " + process.pid()).start();
        } catch (IOException noShell) {
            process.destroy();
        }
    }
}
