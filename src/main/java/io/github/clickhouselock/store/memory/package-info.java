/** Tables in the heap, for users' tests. */
@NullMarked
package io.github.clickhouselock.store.memory;

import org.jspecify.annotations.NullMarked;
