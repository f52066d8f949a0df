package io.github.clickhouselock.examples.incremental;

/** Two nodes share the load and stop. A new node goes on from their watermark. */
public final class Demo {
    private Demo() {}

    public static void main(String[] args) throws Exception {
        var warehouse = new Warehouse();
        try (var first = warehouse.startNode();
                var second = warehouse.startNode()) {
            System.out.println("Two nodes run, and orders arrive in three batches");
            for (int batch = 1; batch <= 3; batch++) {
                warehouse.receiveOrders(1000);
                warehouse.awaitRowsWritten(batch * 1000);
            }
        }
        System.out.println("Both have stopped. 500 more orders arrive, and a new node starts");
        warehouse.receiveOrders(500);
        try (var third = warehouse.startNode()) {
            warehouse.awaitRowsWritten(3500);
        }
        System.out.println(warehouse.rowsWritten() + " rows were written for " + warehouse.orders() + " orders");
        if (warehouse.rowsWritten() != 3500 || warehouse.orders() != 3500) {
            throw new IllegalStateException("Expected each of the 3500 orders to be copied once");
        }
    }
}
