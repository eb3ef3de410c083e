tracegate_unit_test(accounts SOURCES accounts_test.cpp ledger_test.cpp)
